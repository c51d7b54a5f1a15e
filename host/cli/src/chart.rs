//! A bar chart of bytes per region.

use std::fmt;

use bytesize::ByteSize;
use hbulk::{KeyText, RegionBytes};

const MAX_BARS: usize = 20;
const BAR_WIDTH: u128 = 30;

pub struct RegionChart<'a>(pub &'a [RegionBytes]);

impl fmt::Display for RegionChart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let per_bar = self.0.len().div_ceil(MAX_BARS).max(1);
        let bar = |regions: &[RegionBytes]| {
            let start = if regions[0].start.is_empty() { "(start)".into() } else { short_key(&regions[0].start) };
            (start, regions.iter().map(|region| region.bytes).sum::<u64>())
        };
        let bars: Vec<_> = self.0.chunks(per_bar).map(bar).collect();
        let width = bars.iter().map(|(start, _)| start.chars().count()).max().unwrap_or(0);
        let largest = bars.iter().map(|(_, bytes)| *bytes).max().unwrap_or(0).max(1);
        match per_bar {
            1 => write!(f, "bytes per region")?,
            _ => write!(f, "bytes per {per_bar} regions")?,
        }
        bars.iter().try_for_each(|(start, bytes)| {
            let bar = "#".repeat((u128::from(*bytes) * BAR_WIDTH).div_ceil(largest.into()) as usize);
            write!(f, "\n  {start:width$}  {:>10}  {bar}", ByteSize(*bytes).to_string())
        })
    }
}

/// Cut to fit a line.
pub fn short_key(key: &[u8]) -> String {
    const MAX_LEN: usize = 48;
    let cut = |bytes: usize| format!("{:.bytes$}", KeyText(key));
    (1..=MAX_LEN).rev().map(cut).find(|text| text.trim_end_matches("...").len() <= MAX_LEN).unwrap_or_else(|| cut(1))
}
