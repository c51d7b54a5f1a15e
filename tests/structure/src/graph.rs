//! Which module uses which, and the cycles in that.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// Each edge keeps the first reason that was given for it.
#[derive(Default)]
pub(crate) struct Graph(BTreeMap<String, BTreeMap<String, String>>);

impl Graph {
    pub fn add(&mut self, from: &str, to: &str, reason: String) {
        if from != to {
            self.0.entry(from.into()).or_default().entry(to.into()).or_insert(reason);
        }
    }

    pub fn cycles(&self) -> Vec<String> {
        let mut cycles = Vec::new();
        let mut reported = BTreeSet::new();
        for start in self.0.keys() {
            if !reported.contains(start.as_str())
                && let Some(cycle) = self.shortest_cycle(start)
            {
                cycles.push(self.spell(&cycle));
                reported.extend(cycle);
            }
        }
        cycles
    }

    /// It begins and ends with `start`.
    fn shortest_cycle<'a>(&'a self, start: &'a str) -> Option<Vec<&'a str>> {
        let mut seen = BTreeSet::new();
        let mut walks = VecDeque::from([vec![start]]);
        while let Some(walk) = walks.pop_front() {
            let Some(edges) = self.0.get(walk[walk.len() - 1]) else { continue };
            for next in edges.keys() {
                let mut longer = walk.clone();
                longer.push(next);
                if next == start {
                    return Some(longer);
                }
                if seen.insert(next) {
                    walks.push_back(longer);
                }
            }
        }
        None
    }

    fn spell(&self, cycle: &[&str]) -> String {
        let mut text = cycle.join(" -> ");
        for step in cycle.windows(2) {
            text += "\n  ";
            text += &self.0[step[0]][step[1]];
        }
        text
    }
}
