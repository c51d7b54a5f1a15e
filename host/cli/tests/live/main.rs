//! The command against real HBase and HDFS, judged by HBase's own client.

mod bank;
mod checks;
mod closed_regions;
mod clusters;
mod configuration;
mod dice;
mod doctor;
mod examples;
mod export_faults;
mod export_readers;
mod exporting;
mod faults;
mod formats;
mod hdfs_faults;
mod importtsv;
mod loading;
mod nightly;
mod puts;
mod quotas;
mod remote_input;
mod resuming;
mod rights;
mod roots;
mod site;
mod site_files;
mod store_files;
mod strikes;
#[path = "../support/mod.rs"]
mod support;
mod tls;
mod undone;
mod verifying;
mod versions;
mod zones;
