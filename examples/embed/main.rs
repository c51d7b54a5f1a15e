//! Embeds hbulk: imports Arrow batches into two tables at once, on one engine.
//!
//! usage: cargo run --example embed NAMESPACE      with HBASE_CONF_DIR set

use std::sync::Arc;
use std::thread;

use hbulk::arrow::array::{ArrayRef, Float64Array, RecordBatch, RecordBatchIterator, StringArray};
use hbulk::{Batches, Engine, Environment, Job, MaxErrors, Monitor, Options, Overrides};

const JOB: &str = r#"
[table]
name = "${namespace}:${city}"

[map]
key = "sensor"

[map.cells]
"d:celsius" = "celsius"
"#;

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn import(engine: &Engine, namespace: &str, city: &str, readings: &[(Option<&str>, f64)]) -> Result<(), Failure> {
    let sensors: ArrayRef = Arc::new(StringArray::from_iter(readings.iter().map(|reading| reading.0)));
    let values: ArrayRef = Arc::new(Float64Array::from_iter_values(readings.iter().map(|reading| reading.1)));
    let batch = RecordBatch::try_from_iter([("sensor", sensors), ("celsius", values)])?;
    let batches = Batches::new(city, RecordBatchIterator::new([Ok(batch.clone())], batch.schema()));

    let variables = [("namespace".into(), namespace.into()), ("city".into(), city.into())].into();
    let job = Job::parse(JOB, "readings.toml".as_ref(), &Overrides { variables, ..Overrides::default() })?;
    let mut options = Options::default();
    (options.memory, options.max_errors) = (64 << 20, Some(MaxErrors::Count(1)));
    // Another thread could call `progress` or `cancel` on this.
    let monitor = Monitor::new().on_reject(|bad| println!("{}, row {}: {}", bad.file, bad.line, bad.reason));

    let report = engine.import(&job.with_batches(batches), &options, &monitor)?;
    println!("{}: {} of {} records loaded", report.table, report.accepted, report.records);
    Ok(())
}

fn main() -> Result<(), Failure> {
    let namespace = std::env::args().nth(1).ok_or("name a namespace for the tables")?;
    let engine = Engine::new(Environment::from_process());
    thread::scope(|scope| {
        let oslo = scope.spawn(|| import(&engine, &namespace, "oslo", &[(Some("b"), -3.5), (Some("a"), 1.0)]));
        import(&engine, &namespace, "lima", &[(Some("a"), 21.25), (None, 19.0)])?;
        oslo.join().map_err(|_| "the import panicked")?
    })
}
