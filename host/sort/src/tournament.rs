//! Finds the cursor with the lowest key, and whether another has that key too.
//!
//! A node is one number, so that most matches need neither a branch nor a look at a key. From the top bit down:
//!
//! ```text
//! 88  the key's bytes after those that all keys share, padded with zeros
//!  8  how many bytes it has there, or one more than fit
//! 31  the cursor
//!  1  whether another cursor below this node has the same key
//! ```

use std::cmp::Ordering;

use hbulk_wire::{compare, sort_prefix};

use crate::cursor::Cursor;

const KEY_BYTES: usize = 11;
const TIED: u128 = 1;
/// Loses every match.
const NOBODY: u128 = u128::MAX;

pub(crate) struct Tournament<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The root's children are at 2 and 3, and the second half has a leaf for each cursor.
    nodes: Vec<u128>,
    /// Its low bits.
    root: u32,
    skip: usize,
}

impl<'a> Tournament<'a> {
    /// All keys start with the same `skip` bytes.
    pub(crate) fn new(cursors: Vec<Cursor<'a>>, skip: usize) -> Tournament<'a> {
        let mut tournament = Tournament { nodes: vec![NOBODY; 2 * cursors.len()], root: NOBODY as u32, cursors, skip };
        (0..tournament.cursors.len()).for_each(|number| tournament.enter(number));
        tournament
    }

    /// The lowest cursor's number, and whether it is alone on its key.
    #[inline(always)]
    pub(crate) fn winner(&self) -> Option<(usize, bool)> {
        let root = u128::from(self.root);
        (self.root != NOBODY as u32).then_some((number_of(root), root & TIED == 0))
    }

    #[inline(always)]
    pub(crate) fn cursor(&mut self, number: usize) -> &mut Cursor<'a> {
        &mut self.cursors[number]
    }

    pub(crate) fn cursors(&self) -> &[Cursor<'a>] {
        &self.cursors
    }

    /// The cursor takes part with the row that it is on now.
    #[inline(always)]
    pub(crate) fn enter(&mut self, number: usize) {
        let key = self.cursors[number].key();
        let len = key.len().saturating_sub(self.skip).min(KEY_BYTES + 1);
        let low = sort_prefix(key, self.skip + 8) >> 40 << 40 | (len as u64) << 32 | (number as u64) << 1;
        self.replay(number, u128::from(sort_prefix(key, self.skip)) << 64 | u128::from(low));
    }

    #[inline]
    pub(crate) fn withdraw(&mut self, number: usize) {
        self.replay(number, NOBODY);
    }

    #[inline(always)]
    fn replay(&mut self, number: usize, mut node: u128) {
        let mut place = self.cursors.len() + number;
        while place > 1 {
            self.nodes[place] = node;
            let other = self.nodes[place ^ 1];
            node = if node >> 32 == other >> 32 {
                self.break_tie(node, other)
            } else {
                std::hint::select_unpredictable(node < other, node, other)
            };
            place /= 2;
        }
        self.root = node as u32;
    }

    #[inline(never)]
    fn break_tie(&self, a: u128, b: u128) -> u128 {
        let is_cut = usize::from((a >> 32) as u8) == KEY_BYTES + 1;
        let rest = |node| &self.cursors[number_of(node)].key()[self.skip + KEY_BYTES..];
        match if is_cut { compare(rest(a), rest(b)) } else { Ordering::Equal } {
            Ordering::Less => a,
            Ordering::Equal => a.min(b) | TIED,
            Ordering::Greater => b,
        }
    }
}

#[inline(always)]
fn number_of(node: u128) -> usize {
    node as u32 as usize >> 1
}
