//! A table as the rest of hbulk sees it: its layout, what it keeps, what it should not be given, and the manifest of
//! the files for it.

pub mod attribute;
mod checks;
mod column_numbers;
mod layout;
mod likeness;
mod manifest;
mod manifests;
mod regions;
mod retention;
mod selection;
mod servers;
mod survey;
mod timestamps;
mod view;

pub use checks::{Guards, Way, family_of, hidden_versions, is_phoenix};
pub use column_numbers::ColumnNumbers;
pub use layout::{Family, Framing, Inherited, Layout, PhoenixMark, check_family_name, lists_its_files};
pub use likeness::{Likeness, likeness};
pub use manifest::{BuiltFile, InputCounts, Manifest, rows_of};
pub use manifests::{Manifests, table_dir};
pub use regions::{RegionBytes, Splitter, gaps, opening, region_bytes, splits_of};
pub use retention::{Fate, Retention, Shadow};
pub use selection::{Column, Selection, Versions};
pub use servers::{
    Answer, Servers, TableCells, Token, as_file_cell, create_table, enabled_table, existing_table, is_there, layout_of,
    take_snapshot, unsplit_layout_of,
};
pub use survey::{Ages, CellKey, Depths, LastKey, LoneSurvey, Step, Survey, Witness};
pub use timestamps::{check_computed_timestamps, check_timestamp, instant, parse_time, parse_timestamp};
pub use view::{View, check_version_behavior, keeps_deleted_cells};
