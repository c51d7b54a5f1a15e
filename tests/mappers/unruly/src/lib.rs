//! A mapper that misbehaves as its config says. Most deeds need the fields `id` and `v`, and the family `d`.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};

use hbulk_sdk::component::{Entry, bindings, mapping};
use hbulk_sdk::{Mapper, Output, Record, Reject, Setup};

static SEEN: AtomicU64 = AtomicU64::new(0);
static DEED: std::sync::OnceLock<String> = std::sync::OnceLock::new();

#[derive(serde::Deserialize)]
struct Unruly {
    deed: String,
    /// A file or an address that the test has set up.
    #[serde(default)]
    target: String,
}

impl Mapper for Unruly {
    fn open(setup: &mut Setup) -> Result<Self, String> {
        setup.read_every_field();
        let mapper: Unruly = setup.config_as()?;
        match DEED.get_or_init(|| mapper.deed.clone()).as_str() {
            "refuse" => Err("\x1B[31mnot today".into()),
            "loop at first" => spin(),
            _ => Ok(mapper),
        }
    }

    fn map(&mut self, record: &Record, out: &mut Output) -> Result<(), Reject> {
        if self.deed == "list the fields" {
            let mut row = out.row(record.bytes("_key"))?;
            for (name, field) in record.fields() {
                record.bytes(field).into_iter().for_each(|value| row.put(("d", name), value));
            }
            return Ok(());
        }
        let mut row = out.row(record.bytes("id"))?;
        let value: &str = record.require("v")?;
        let answer = match &*self.deed {
            "read a file" => format!("{:?}", std::fs::read_to_string(&self.target).ok()),
            "write a file" => format!("{:?}", std::fs::write(&self.target, "changed").ok()),
            "connect" => format!("{:?}", std::net::TcpStream::connect(&self.target).ok()),
            "look around" => {
                format!("{:?} {:?}", std::env::vars().collect::<Vec<_>>(), std::env::args().collect::<Vec<_>>())
            }
            "read stdin" => format!("{:?}", std::io::stdin().lines().next().map(Result::ok)),
            "tell the time" => {
                let start = std::time::Instant::now();
                std::thread::sleep(std::time::Duration::from_secs(3600));
                format!("{:?} {:?}", std::time::UNIX_EPOCH.elapsed()?, start.elapsed())
            }
            "shuffle" => {
                (b'a'..=b'z').map(|letter| (char::from(letter), ())).collect::<HashMap<_, _>>().into_keys().collect()
            }
            "draw" => format!("{:x}", getrandom::u64().map_err(|error| error.to_string())?),
            "multiply" => {
                (1..40_u8).for_each(|column| row.put(("d", [column]), "a value of some thirty bytes"));
                value.into()
            }
            "count" => SEEN.fetch_add(1, Ordering::Relaxed).to_string(),
            "print" => {
                println!("saw \x1B]0;{value}\x07");
                eprintln!("on stderr");
                value.into()
            }
            "panic" if value == "bad" => {
                row.put("d:early", "must not be kept");
                panic!("\x1B[2Jcannot take {value}")
            }
            "exit" if value == "bad" => std::process::exit(7),
            "loop" => spin(),
            "hoard" => loop {
                black_box(vec![1_u8; 8 << 20].leak());
            },
            "recurse" => recurse::<1>(0).to_string(),
            "recurse with large frames" => recurse::<2000>(0).to_string(),
            "chatter" => loop {
                println!("{}", "chatter ".repeat(100));
            },
            "flood" => {
                (0..40_u8).for_each(|column| row.put(("d", [column]), vec![0; 8 << 20]));
                value.into()
            }
            "flood with keys" => {
                drop(row);
                let mut wide = out.row([b'k'; 30_000])?;
                (0..20_000_u16).for_each(|column| wide.put(("d", column.to_be_bytes()), ""));
                return Ok(());
            }
            "misspell a field" => record.require::<&str>("vv")?.into(),
            "misspell a family" => {
                row.put("e:v", value);
                value.into()
            }
            _ => value.into(),
        };
        row.put("d:v", answer);
        Ok(())
    }
}

fn spin() -> ! {
    loop {
        black_box(());
    }
}

/// It has an end and uses each result, or the compiler would make a loop of it.
fn recurse<const FRAME: usize>(depth: u64) -> u64 {
    let frame = if FRAME > 1 { black_box([depth as u8; FRAME])[0] } else { 1 };
    if depth == u64::MAX { 0 } else { recurse::<FRAME>(depth + 1).rotate_left(frame.into()) ^ depth }
}

/// Spoils what the SDK has encoded.
struct Forger;

impl mapping::Guest for Forger {
    fn prepare(setup: mapping::Setup) -> Result<mapping::Plan, String> {
        Entry::<Unruly>::prepare(setup)
    }

    fn map_batch(batch: mapping::Batch) -> Result<mapping::Output, String> {
        let mut output = Entry::<Unruly>::map_batch(batch)?;
        // The first row has a key of one byte, and then a cell's flags and family.
        match DEED.get().map_or("", String::as_str) {
            "forge the order" => output.run[10] = b'z',
            "forge a length" => output.run[3] = 0x7F,
            "forge a family" => output.run[12] = 9,
            "forge a record" => output.run[6] = 9,
            "forge a column" => output.columns.push(mapping::Column { family: 9, qualifier: Vec::new() }),
            "forge a reject" => output.rejects.push(mapping::Reject { index: 99, reason: String::new() }),
            _ => {}
        }
        Ok(output)
    }
}

bindings::export!(Forger with_types_in bindings);
