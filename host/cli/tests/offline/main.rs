//! The command, with no cluster.

mod bounds;
mod building;
mod cases;
mod columnar;
mod dialects;
mod exploding;
mod help;
mod init;
mod job_writing;
mod json_and_logs;
mod not_text;
mod outputs;
mod reading_back;
mod rejects;
mod s3;
mod safeguards;
mod saved_files;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod warehouse;
