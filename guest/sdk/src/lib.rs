//! Write an hbulk mapper as one function from a record to cells. The SDK batches, sorts and encodes.
//!
//! ```
//! use hbulk_sdk::{NoConfig, Output, Record, Reject, Trial, java};
//!
//! fn map(record: &Record, out: &mut Output, _: &NoConfig) -> Result<(), Reject> {
//!     let mut row = out.row(record.require::<&str>("sku")?)?;
//!     row.put("d:stock", record.get::<i16>("stock")?.map(java::short));
//!     Ok(())
//! }
//!
//! hbulk_sdk::export_mapper!(fn map);
//!
//! let trial = Trial::new(&["d"]);
//! assert_eq!(trial.map(map, &[("sku", "a1"), ("stock", "7")]).unwrap(), [r"a1 d:stock = \x00\x07"]);
//! ```
//!
//! A [`Mapper`] looks its fields and columns up once instead, which is faster and reads only those fields.

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod component;
pub mod java;
mod learn;
mod mapper;
mod order;
mod output;
mod record;
mod reject;
mod session;
mod setup;
mod sort;
mod trial;
mod value;

pub use mapper::{Function, MapFunction, Mapper, NoConfig};
pub use output::{ColumnRef, FamilyRef, Output, Row};
pub use record::{FieldRef, Record};
pub use reject::Reject;
pub use session::{Mapped, Session};
pub use setup::{Column, Family, Field, Kind, Setup};
pub use trial::Trial;
pub use value::{CellValue, FromField};

/// Makes a [`Mapper`], or `fn` and a [`MapFunction`], the entry point of the component. It does nothing natively, so unit tests still link.
#[macro_export]
macro_rules! export_mapper {
    (fn $function:path) => {
        const _: () = {
            #[allow(dead_code, clippy::type_complexity)]
            struct Bound(Box<dyn Fn(&$crate::Record, &mut $crate::Output) -> Result<(), $crate::Reject>>);

            impl $crate::Mapper for Bound {
                fn open(setup: &mut $crate::Setup) -> Result<Self, String> {
                    let function = $crate::Function::bind($function, setup)?;
                    Ok(Bound(Box::new(move |record, out| function.call(record, out))))
                }

                fn map(&mut self, record: &$crate::Record, out: &mut $crate::Output) -> Result<(), $crate::Reject> {
                    (self.0)(record, out)
                }
            }

            $crate::export_mapper!(Bound);
        };
    };
    ($mapper:ty) => {
        #[cfg(target_arch = "wasm32")]
        #[allow(unsafe_code)]
        const _: () = {
            type Entry = $crate::component::Entry<$mapper>;
    $crate::component::bindings::export!(Entry with_types_in $crate::component::bindings);
        };
    };
}
