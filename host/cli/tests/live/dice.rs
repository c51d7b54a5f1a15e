//! Choices that a seed repeats.

use std::hash::{DefaultHasher, Hash, Hasher};

pub struct Dice {
    seed: u64,
    throws: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice { seed, throws: 0 }
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.throws += 1;
        (self.seed, self.throws).hash(&mut hasher);
        hasher.finish() % limit
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}
