//! The command against real HBase and HDFS, judged by HBase's own client.

mod bank;
mod checks;
mod closed_regions;
mod clusters;
mod dice;
mod examples;
mod export_faults;
mod export_readers;
mod exporting;
mod faults;
mod formats;
mod importtsv;
mod loading;
mod nightly;
mod puts;
mod quotas;
mod remote_input;
mod resuming;
mod rights;
mod store_files;
mod strikes;
#[path = "../support/mod.rs"]
mod support;
mod tls;
mod undone;
mod verifying;
mod versions;
