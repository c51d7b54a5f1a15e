//! Gives each column that some cells have a number.

use std::collections::HashMap;

use hbulk_wire::is_same;

/// Rows mostly have the same columns, so the one that followed the last time is tried first.
#[derive(Default)]
pub struct ColumnNumbers {
    /// Families and qualifiers, by their numbers.
    names: Vec<(Vec<u8>, Vec<u8>)>,
    successors: Vec<usize>,
    last: usize,
    /// By the family, a zero and the qualifier. No family has a zero.
    numbers: HashMap<Vec<u8>, usize>,
    name: Vec<u8>,
}

impl ColumnNumbers {
    /// A new column gets the next number, from 0.
    #[inline(always)]
    pub fn number_of(&mut self, family: &[u8], qualifier: &[u8]) -> usize {
        self.last = match self.successors.get(self.last).map(|&guess| (guess, &self.names[guess])) {
            Some((guess, name)) if is_same(&name.1, qualifier) && is_same(&name.0, family) => guess,
            _ => self.look_up(family, qualifier),
        };
        self.last
    }

    #[inline(never)]
    fn look_up(&mut self, family: &[u8], qualifier: &[u8]) -> usize {
        self.name.clear();
        [family, &[0], qualifier].iter().for_each(|part| self.name.extend_from_slice(part));
        let number = self.numbers.get(&self.name).copied().unwrap_or(self.names.len());
        if number == self.names.len() {
            self.numbers.insert(self.name.clone(), number);
            self.names.push((family.into(), qualifier.into()));
            self.successors.push(0);
        }
        self.successors[self.last] = number;
        number
    }

    pub fn names(&self) -> &[(Vec<u8>, Vec<u8>)] {
        &self.names
    }
}
