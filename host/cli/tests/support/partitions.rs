//! A partitioned folder with files of three formats, to be put on remote file systems.

use super::sample;

pub const MAP: &str = "key = 'concat(kind, id)'\ncells.'d:kind' = 'kind'";
pub const FILES: [&str; 3] = ["kind=p/typed.parquet", "kind=o/typed.orc", "kind=z/two.csv.zst"];
pub const CELLS: [&str; 8] =
    ["oa kind=o", "ob kind=o", "oc kind=o", "pa kind=p", "pb kind=p", "pc kind=p", "z1 kind=z", "z2 kind=z"];

pub fn content(path: &str) -> Vec<u8> {
    sample(path.rsplit('/').next().unwrap())
}
