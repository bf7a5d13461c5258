//! `DependsOn`, turned into an order.

use petgraph::algo::{astar, kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::resolution::{Fate, Resolution};
use crate::error::{Blame, Error, Origin};

/// An edge leads from a function to one that it depends on.
type Graph<'a> = DiGraph<(), &'a Origin>;

impl Resolution<'_> {
    /// Each candidate's rank. An excluded function takes no rank of its own, but still orders those around it.
    pub(super) fn ranks(&self) -> Result<Vec<u32>, Error> {
        let graph = self.graph()?;
        let order = toposort(&graph, None).map_err(|_| self.cycle(&graph))?;
        let mut ranks = vec![0; self.candidates.len()];
        for node in order.into_iter().rev() {
            let after = |needed: NodeIndex| {
                let takes_a_rank = self.candidates[needed.index()].fate != Fate::Excluded;
                ranks[needed.index()] + u32::from(takes_a_rank)
            };
            ranks[node.index()] = graph.neighbors(node).map(after).max().unwrap_or(0);
        }
        Ok(ranks)
    }

    fn graph(&self) -> Result<Graph<'_>, Error> {
        let mut graph = Graph::new();
        let nodes: Vec<_> = self.candidates.iter().map(|_| graph.add_node(())).collect();
        for (index, entry) in self.selection.functions.iter().enumerate() {
            let origins = &self.origins.dependencies[index];
            for (key, origin) in entry.depends_on.iter().zip(origins) {
                if let Some(needed) = self.find(key, origin)? {
                    let from = nodes[self.representative(index)];
                    let to = nodes[self.representative(needed)];
                    graph.add_edge(from, to, origin);
                }
            }
        }
        Ok(graph)
    }

    /// Names the shortest cycle through the first dependency that is part of one.
    fn cycle(&self, graph: &Graph) -> Error {
        let mut component = vec![0; graph.node_count()];
        for (number, nodes) in kosaraju_scc(graph).into_iter().enumerate() {
            for node in nodes {
                component[node.index()] = number;
            }
        }
        let edge = graph
            .raw_edges()
            .iter()
            .find(|edge| component[edge.source().index()] == component[edge.target().index()])
            .expect("a graph with no order has a cycle");
        let is_start = |node| node == edge.source();
        let (_, way_back) = astar(graph, edge.target(), is_start, |_| 1, |_| 0).unwrap_or_default();
        let keys: Vec<_> = [edge.source()]
            .into_iter()
            .chain(way_back)
            .map(|node| self.candidates[node.index()].key)
            .collect();
        edge.weight
            .error(format!("DependsOn forms a cycle: {}", keys.join(" -> ")))
    }
}
