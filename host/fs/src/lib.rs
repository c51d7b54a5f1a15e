//! Files on local disk, HDFS and S3, behind one blocking interface.
//!
//! A [`Storage`] turns text into a [`Location`], which is a path on a [`FileSystem`]. Whatever must appear whole or not
//! at all is written as a [`Draft`].

mod draft;
mod hdfs;
mod local;
mod location;
#[cfg(feature = "memory")]
pub mod memory;
mod output;
mod pipe;
mod runtime;
mod s3;
mod site;
mod storage;
mod stream;
mod system;

pub use draft::{Draft, publish_file};
pub use location::{Address, Location};
pub use output::start_output;
pub use site::{AwsVariables, Settings, Site};
pub use storage::{Storage, split_scheme};
pub use system::{Access, Closing, Entry, FileSystem, Objects, Output, Readable, Scratch, Sink, Writable};
