//! Apache Phoenix's tables and indexes, as its catalog describes them.
//!
//! `catalog` reads SYSTEM.CATALOG as any other table. `table` and `index` make of that the layouts by which rows are
//! written and read, and `lookup` refuses by name what cannot be written rightly.

mod catalog;
mod defaults;
mod index;
mod layout;
mod lookup;
mod refusal;
mod table;

pub use catalog::{has_phoenix, has_readable_catalog};
pub use defaults::default_value;
pub use table::{Column, Index, Table};
