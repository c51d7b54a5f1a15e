//! A table as the rest of hbulk sees it: its layout, what it keeps, what it should not be given, and the manifest of
//! the files for it.

pub mod attribute;
mod checks;
mod layout;
mod manifest;
mod regions;
mod retention;
mod servers;
mod survey;
mod timestamps;

pub use checks::{Guards, Way, family_of, hidden_versions};
pub use layout::{Family, Framing, Layout, check_family_name};
pub use manifest::{BuiltFile, InputCounts, Manifest, rows_of};
pub use regions::{RegionBytes, Splitter, gaps, opening, region_bytes, splits_of};
pub use retention::{Retention, Shadow};
pub use servers::{
    Answer, Servers, TableCells, Token, as_file_cell, create_table, enabled_table, existing_table, is_there, layout_of,
    take_snapshot, unsplit_layout_of,
};
pub use survey::{Ages, CellKey, Depths, LastKey, LoneSurvey, Step, Survey, Witness};
pub use timestamps::{check_computed_timestamps, check_timestamp, instant, parse_time, parse_timestamp};
