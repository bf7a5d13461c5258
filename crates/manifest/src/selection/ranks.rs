//! `DependsOn`, turned into an order.

use petgraph::algo::{astar, kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Fate, Resolution};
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
            let after = |it: NodeIndex| {
                ranks[it.index()] + u32::from(self.candidates[it.index()].fate != Fate::Excluded)
            };
            ranks[node.index()] = graph.neighbors(node).map(after).max().unwrap_or(0);
        }
        Ok(ranks)
    }

    fn graph(&self) -> Result<Graph<'_>, Error> {
        let mut graph = Graph::new();
        let nodes: Vec<_> = self.candidates.iter().map(|_| graph.add_node(())).collect();
        for (index, (entry, origins)) in self
            .selection
            .functions
            .iter()
            .zip(&self.origins.dependencies)
            .enumerate()
        {
            for (key, origin) in entry.depends_on.iter().zip(origins) {
                if let Some(needed) = self.find(key, origin)? {
                    graph.add_edge(
                        nodes[self.representative(index)],
                        nodes[self.representative(needed)],
                        origin,
                    );
                }
            }
        }
        Ok(graph)
    }

    /// Names the shortest cycle through the first dependency that is part of one.
    fn cycle(&self, graph: &Graph) -> Error {
        let mut component = vec![0; graph.node_count()];
        for (number, nodes) in kosaraju_scc(graph).into_iter().enumerate() {
            nodes
                .into_iter()
                .for_each(|node| component[node.index()] = number);
        }
        let edge = graph
            .raw_edges()
            .iter()
            .find(|it| component[it.source().index()] == component[it.target().index()]);
        let edge = edge.expect("a graph with no order has a cycle");
        let back = astar(
            graph,
            edge.target(),
            |node| node == edge.source(),
            |_| 1,
            |_| 0,
        )
        .into_iter()
        .flat_map(|it| it.1);
        let keys: Vec<_> = [edge.source()]
            .into_iter()
            .chain(back)
            .map(|it| self.candidates[it.index()].key)
            .collect();
        edge.weight
            .error(format!("DependsOn forms a cycle: {}", keys.join(" -> ")))
    }
}
