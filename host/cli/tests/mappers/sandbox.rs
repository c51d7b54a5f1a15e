//! Each promise of the sandbox, against a Rust mapper that tries to break it.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::support::running::Running;
use crate::support::{Ran, Workdir, brief};
use crate::{built, draws_new_numbers_for_each_batch, with_module};

static UNRULY: LazyLock<PathBuf> = LazyLock::new(|| built("tests/mappers/unruly"));

fn unruly() -> Workdir {
    with_module(&UNRULY, "id,v\n1,a\n2,b\n")
}

fn deed(name: &str) -> String {
    format!("--set 'map.config.deed={name}'")
}

/// Also checks that nothing is left, and that no control sequence gets out.
#[track_caller]
fn fails(dir: &Workdir, options: &str, status: i32, parts: &[&str]) -> Ran {
    let ran = dir.run(&format!("build job.toml --out failed {options}")).ends(status, parts);
    assert!(!dir.path("failed").exists() && !ran.stderr.contains(['\x1B', '\x07']), "{}", ran.stderr);
    ran
}

#[test]
fn it_has_no_files_network_environment_input_or_clock() {
    let dir = unruly().with_env("SECRET", "1");
    dir.write("secret", "kept");
    let file = format!("--set map.config.target={}", dir.path("secret").display());
    for (name, answer) in [
        ("read a file", "None"),
        ("write a file", "None"),
        ("look around", "[] []"),
        ("read stdin", "None"),
        ("tell the time", "1s 0ns"),
    ] {
        assert_eq!(brief(&dir.cells(&format!("{} {file}", deed(name))))[0], format!("1 v={answer}"), "{name}");
    }
    assert_eq!(dir.read("secret"), "kept");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("--set map.config.target={}", listener.local_addr().unwrap());
    fails(&dir, &format!("{} {address}", deed("connect")), 3, &["in.csv:2", "wasi:sockets", "no network"]);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn hash_maps_work_and_come_out_the_same_in_every_run() {
    let cells = unruly().cells(&deed("shuffle"));
    assert!(!cells.contains("abcdefg"));
    assert_eq!(unruly().cells(&deed("shuffle")), cells);
}

#[test]
fn random_numbers_differ_between_batches_and_not_between_runs() {
    draws_new_numbers_for_each_batch(&UNRULY, &deed("draw"));
}

#[test]
fn one_signal_stops_a_mapper_that_loops() {
    for name in ["loop", "loop at first"] {
        let dir = unruly();
        let running =
            Running::start(&dir, &format!("build job.toml --out out --set map.limits.time=600 {}", deed(name)));
        running.has_thread("hbulk-worker");
        // Otherwise the signal might be seen before the mapper is called.
        std::thread::sleep(std::time::Duration::from_millis(500));
        running.signal("TERM");
        running.wait().ends(1, &["cancelled"]);
    }
}

#[test]
fn short_records_that_give_many_cells_take_little_memory() {
    let dir =
        with_module(&UNRULY, &format!("id,v\n{}", (0..200_000).map(|row| format!("{row},\n")).collect::<String>()));
    unruly().cells(&deed("none"));
    let (ran, mebibytes) = dir.run_measured(&format!("build job.toml --out out --memory 64MiB {}", deed("multiply")));
    ran.ends(0, &["8,000,000 in 200,000 rows"]);
    assert!(mebibytes < 250, "it took {mebibytes} MiB");
}

#[test]
fn what_it_prints_is_shown_as_text() {
    let ran = unruly().run(&format!("build job.toml --out out {}", deed("print")));
    let ran = ran.ends(0, &[r"mapper: saw \u{1b}]0;a\u{7}", "mapper: on stderr"]);
    assert!(!ran.stderr.contains(['\x1B', '\x07']) && ran.stdout.is_empty());
    fails(&unruly(), &deed("refuse"), 2, &["not today"]);
}

#[test]
fn each_limit_ends_the_job_and_is_named_with_its_setting() {
    for (name, options, parts) in [
        ("loop", "--set map.limits.time=1", ["time limit of 1s", "map.limits.time"]),
        ("loop at first", "--set map.limits.time=1", ["time limit of 1s", "map.limits.time"]),
        ("hoard", "", ["memory limit of 512 MiB", "map.limits.memory"]),
        ("recurse", "", ["out of stack", "map.limits.stack"]),
        ("recurse", "--set map.limits.stack=16MiB", ["limit is 16 MiB", "map.limits.stack"]),
        ("recurse with large frames", "", ["out of stack", "map.limits.stack"]),
        ("chatter", "", ["log limit of 8 MiB", "map.limits.log"]),
        ("flood", "--set map.limits.memory=3GiB", ["output limit of 256 MiB", "map.limits.output"]),
        ("flood with keys", "", ["output limit of 256 MiB", "map.limits.output"]),
    ] {
        // Allowing bad records must not turn these into rejects.
        let ran = fails(
            &with_module(&UNRULY, "id,v\n1,a\n"),
            &format!("{} {options} --max-errors 100%", deed(name)),
            1,
            &parts,
        );
        assert!(ran.stderr.len() < 100_000, "{name}");
    }
    fails(&unruly(), "--set map.limits.module=1KiB", 2, &["module size limit", "map.limits.module"]);
}

#[test]
fn a_crash_rejects_just_its_record() {
    let line = |number: usize| format!("{number:05},{}\n", if number % 997 == 3 { "bad" } else { "good" });
    let dir = with_module(&UNRULY, &format!("id,v\n{}", (0..5000).map(line).collect::<String>()));
    fails(
        &dir,
        &deed("panic"),
        3,
        &["in.csv:5: the mapper crashed: panicked at src/lib.rs:", "cannot take bad", "| 00003,bad"],
    );
    let expected: Vec<_> =
        (0..5000).filter(|number| number % 997 != 3).map(|number| format!("{number:05} v=good")).collect();
    for name in ["panic", "exit"] {
        assert!(brief(&dir.cells(&format!("{} --max-errors 6 --rejects bad.csv", deed(name)))) == expected);
        assert_eq!(dir.read("bad.csv"), format!("id,v\n{}", (3..5000).step_by(997).map(line).collect::<String>()));
    }
}

#[test]
fn a_malformed_run_is_refused() {
    for (name, part) in [
        ("forge the order", "rows are out of order"),
        ("forge a length", "reaches past the end"),
        ("forge a family", "unknown family"),
        ("forge a column", "its plan names an unknown family"),
        ("forge a record", "record is out of range"),
        ("forge a reject", "rejects record 99 of 2"),
    ] {
        fails(&unruly(), &deed(name), 1, &["the mapper's output is malformed", part]);
    }
}

#[test]
fn a_misspelt_name_fails_the_job_and_not_each_record() {
    let dir = unruly();
    fails(&dir, &deed("misspell a field"), 2, &["asks for the field `vv`", "did you mean `v`"]);
    fails(&dir, &deed("misspell a family"), 1, &["no family `e`; it has d"]);
    dir.write("in.jsonl", "{\"id\":1,\"v\":2}\n").write("empty.jsonl", "{\"id\":2}\n");
    fails(&dir, &format!("in.jsonl {}", deed("misspell a field")), 2, &["no field `vv`", "the mapper asks"]);
    assert_eq!(brief(&dir.cells(&format!("empty.jsonl in.jsonl --max-errors 1 {}", deed("none")))), ["1 v=2"]);
}

#[test]
fn titles_and_separators_are_found_for_a_custom_mapper_too() {
    assert_eq!(brief(&with_module(&UNRULY, "Report\n\nID;V\n1;a\n").cells(&deed("none"))), ["1 v=a"]);
}

#[test]
fn state_gives_the_same_cells_at_any_thread_count() {
    let rows: String = (0..50_000).map(|number| format!("{number:05},{}\n", "v".repeat(100))).collect();
    let dir = with_module(&UNRULY, &format!("id,v\n{rows}"));
    let cells = dir.cells(&format!("{} --threads 1", deed("count")));
    assert!(cells.contains("\t9000\n") && cells.matches("\t0\n").count() > 4);
    assert!(dir.cells(&format!("{} --threads 5 --memory 4MiB", deed("count"))) == cells);
}

#[test]
fn a_file_that_is_no_mapper_says_what_it_is() {
    let wasm = fs::read(&*UNRULY).unwrap();
    let mut later = wasm.clone();
    for (at, _) in wasm.windows(6).enumerate().filter(|(_, bytes)| bytes == b"@0.1.0") {
        later[at + 3] = b'9';
    }
    for (bytes, part) in [
        (&b"def map(): pass"[..], "it is not WebAssembly"),
        (b"\0asm\x01\0\0\0", "a core WebAssembly module"),
        (b"\0asm\x0D\0\x01\0", "does not export the interface"),
        (&wasm[..wasm.len() / 2], "no valid mapper"),
        (&later, "version 0.9.0 of the mapper interface, and this hbulk runs 0.1.0"),
    ] {
        fails(
            with_module("other.wasm".as_ref(), "id,v\n1,a\n").write("other.wasm", bytes),
            "",
            2,
            &["other.wasm", part],
        );
    }
}

#[test]
fn the_compile_cache_is_private_and_mends_itself() {
    let dir = unruly();
    let build = |out: &str| {
        let mut command = dir.command(&format!("build job.toml --out {out} {}", deed("none")));
        Ran::from(command.env("XDG_CACHE_HOME", dir.path("cache")).output().unwrap()).ok();
    };
    build("first");
    let cache = dir.path("cache/hbulk/mappers");
    assert_eq!(fs::metadata(&cache).unwrap().permissions().mode() & 0o777, 0o700);
    let entry = fs::read_dir(cache).unwrap().next().unwrap().unwrap().path();
    let sound = fs::read(&entry).unwrap();
    fs::write(&entry, [&sound[..5000], &[0xCC; 5000], &sound[10_000..]].concat()).unwrap();
    build("second");
    assert!(fs::read(&entry).unwrap() == sound);
}

#[test]
fn more_threads_than_the_pool_has_instances_take_turns() {
    let records: String = (0..400_000).map(|number| format!("{number},{number:0100}\n")).collect();
    let dir = with_module(&UNRULY, &format!("id,v\n{records}"));
    let options = format!("--threads 64 --memory 4GiB {}", deed("tell the time"));
    dir.run(&format!("build job.toml --out out {options}")).ends(0, &["400,000 accepted"]);
}

#[test]
fn it_shares_its_records_with_expressions_and_with_another_mapper() {
    let custom = |table: &str, deed: &str| {
        format!(
            "[[output]]\ntable = {{ name = '{table}', families.d = {{}} }}\nmap = {{ module = {:?}, config.deed = '{deed}' }}\n",
            *UNRULY
        )
    };
    let plain = "[[output]]\ntable.name = 'a'\nmap.key = 'of.city'\nmap.cells.'d:n' = 'int(id)'\n";
    let records = [("1", "good"), ("2", "bad"), ("x", "good")].map(|(id, v)| {
        format!("{{\"_key\": \"k{id}\", \"id\": \"{id}\", \"v\": \"{v}\", \"of\": {{\"city\": \"c{id}\"}}}}\n")
    });
    let dir = Workdir::new();
    let job = format!("input.paths = 'in.jsonl'\n{plain}{}{}", custom("b", "list the fields"), custom("c", "panic"));
    dir.write("job.toml", job).write("in.jsonl", records.concat());
    dir.run("build job.toml --out out --timestamp 1000 --max-errors 2 --threads 1").ends(0, &["in.jsonl:2: for c, "]);
    let cells = |table: &str| brief(&dir.run(&format!("scan out/{table} --format tsv")).ok().stdout);
    assert_eq!(cells("a"), ["c1 n=1"]);
    assert_eq!(cells("b"), ["k1 _key=k1", "k1 id=1", "k1 of={\"city\": \"c1\"}", "k1 v=good"]);
    assert_eq!(cells("c").len(), 1);

    let star = "--set 'output.1.map.cells.d:*=*' --set output.1.map.nulls=delete";
    fails(&dir, star, 2, &["a custom mapper cannot share in.jsonl"]);
}
