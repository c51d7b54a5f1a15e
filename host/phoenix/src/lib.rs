//! Apache Phoenix's tables and indexes, as its catalog describes them.
//!
//! `catalog` reads SYSTEM.CATALOG as any other table. `table` and `index` make of that the layouts by which rows are
//! written and read, and refuse by name what cannot be written rightly.

mod catalog;
mod defaults;
mod index;
mod layout;
mod table;

pub use catalog::{has_phoenix, has_readable_catalog};
pub use defaults::default_value;
pub use index::Index;
pub use table::{Column, Table};
