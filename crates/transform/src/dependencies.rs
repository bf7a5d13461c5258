//! Which resource waits for which, directly or not, under any condition.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;

use crate::template::Template;

pub struct Dependencies {
    ids: IndexSet<String>,
    /// For each id, all that it waits for.
    before: Vec<FixedBitSet>,
}

impl Dependencies {
    pub fn of(template: &Template) -> Self {
        let ids: IndexSet<_> = template.resources().map(|(id, _)| id.clone()).collect();
        let direct = |id: &String| {
            template
                .needs(id)
                .into_iter()
                .filter_map(|first| ids.get_index_of(first))
                .collect()
        };
        let mut before: Vec<FixedBitSet> = ids.iter().map(direct).collect();
        for middle in 0..before.len() {
            let further = before[middle].clone();
            for set in &mut before {
                if set.contains(middle) {
                    set.union_with(&further);
                }
            }
        }
        Self { ids, before }
    }

    pub fn waits(&self, id: &str, first: &str) -> bool {
        let indexes = self.ids.get_index_of(id).zip(self.ids.get_index_of(first));
        indexes.is_some_and(|(id, first)| self.before[id].contains(first))
    }

    /// Records an order, and leaves the template as it is.
    pub fn add(&mut self, id: &str, first: &str) {
        if self.waits(id, first) {
            return;
        }
        let id = self.index(id);
        let first = self.index(first);
        let mut gained = self.before[first].clone();
        gained.grow_and_insert(first);
        for (index, set) in self.before.iter_mut().enumerate() {
            if index == id || set.contains(id) {
                set.union_with(&gained);
            }
        }
    }

    /// Makes `id` wait for `first`. Gives false, and changes nothing, if that would close a cycle.
    pub fn order(&mut self, template: &mut Template, id: &str, first: &str) -> bool {
        let is_possible = id != first && !self.waits(first, id);
        if is_possible {
            template.depend(id, first);
            self.add(id, first);
        }
        is_possible
    }

    fn index(&mut self, id: &str) -> usize {
        let (index, _) = self.ids.insert_full(id.to_owned());
        self.before.resize_with(self.ids.len(), FixedBitSet::new);
        index
    }
}
