use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use super::mock::{HANG_UP, Mock, Step, frame, reply, table, thrown};
use crate::proto::procedure_result::{Failure, failure};
use crate::{Client, Config, Error, FamilyDescriptor, Rows, TableDescriptor, proto};

const SHORT: Duration = Duration::from_millis(300);

fn load(client: &Client, mock: &Mock) -> Result<bool, Error> {
    client.bulk_load(&mock.region(), &[(b"f".into(), "hdfs://nn/file".into())])
}

fn loaded() -> Step {
    reply(proto::BulkLoadResponse { loaded: Some(true) })
}

fn enabled() -> Step {
    Step::Reply(b"\x04\x0a\x02\x08\x00".into(), Vec::new())
}

fn descriptor(families: &[&str]) -> TableDescriptor {
    TableDescriptor::new(table(), families.iter().copied().map(FamilyDescriptor::new).collect())
}

fn answer_to(call_id: u32, body: &[u8]) -> Vec<u8> {
    frame(proto::ResponseHeader { call_id: Some(call_id), ..Default::default() }, body)
}

#[test]
fn a_bulk_load_is_never_sent_twice() {
    for fault in [HANG_UP, Step::Throw("RegionTooBusyException"), Step::Throw("NotServingRegionException")] {
        let mock = Mock::new([fault, loaded()]);
        assert!(load(&mock.client(), &mock).unwrap_err().is_transient());
        assert_eq!(mock.methods(), ["BulkLoadHFile"]);
    }
}

#[test]
fn a_connection_that_closed_while_idle_does_not_fail_a_bulk_load() {
    let mock = Mock::new([loaded(), loaded()]);
    let client = mock.client();
    assert!(load(&client, &mock).unwrap());
    mock.close_connections();
    thread::sleep(Duration::from_millis(50));
    assert!(load(&client, &mock).unwrap());
}

#[test]
fn a_slow_call_holds_up_no_other() {
    let mock = Mock::new([Step::Silence, loaded()]);
    let client = mock.client();
    thread::scope(|scope| {
        let slow = scope.spawn(|| load(&client, &mock));
        while mock.methods().is_empty() {
            thread::yield_now();
        }
        assert!(load(&client, &mock).unwrap());
        assert!(!slow.is_finished());
        mock.close_connections();
    });
}

#[test]
fn a_silent_or_trickling_server_meets_the_deadline() {
    for step in [Step::Silence, Step::Trickle] {
        let mock = Mock::new([step]);
        let error = load(&mock.client_with(|config| config.bulk_load_timeout = SHORT), &mock).unwrap_err();
        assert!(matches!(error, Error::Timeout { timeout: SHORT, .. }), "{error}");
    }
}

#[test]
fn broken_replies_are_named() {
    for (bytes, expected) in [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n".into(), "claims to be 1213486160 bytes long"),
        (b"\x10\0\0\0abc".into(), "the server hung up"),
        (b"\0\0\0\x02\x7f\x7f".into(), "malformed reply"),
        (answer_to(2, b"\x02\x08\x01"), "answers another call"),
        (answer_to(1, b"\x09\x08\x01"), "malformed reply"),
        (answer_to(1, b"\x02\x08\x01extra"), "cell block is not as long"),
        (answer_to(1, b"\0"), "does not say whether the files were loaded"),
        (thrown(u32::MAX, "security.AccessDeniedException"), "secured with Kerberos"),
        (thrown(u32::MAX, "ipc.FatalConnectionException"), "FatalConnectionException: the reason"),
    ] {
        let mock = Mock::new([Step::Raw(bytes)]);
        let message = load(&mock.client(), &mock).unwrap_err().to_string();
        assert!(message.contains(expected), "{expected}: {message}");
    }
}

#[test]
fn transient_failures_are_retried_and_others_are_not() {
    let faults = ["PleaseHoldException", "ipc.ServerNotRunningYetException", "ipc.CallQueueTooBigException"];
    let mock = Mock::new(faults.map(Step::Throw));
    mock.then([HANG_UP, enabled(), Step::Throw("security.AccessDeniedException"), enabled()]);
    let client = mock.client();
    assert!(client.is_enabled(&table()).unwrap());
    let message = client.is_enabled(&table()).unwrap_err().to_string();
    assert_eq!(message, format!("GetTableState on {}: AccessDeniedException: the reason", mock.region().server));
}

#[test]
fn retries_end_early_if_no_server_has_ever_answered() {
    // A client that kept trying would reach the end of the script, which is another error.
    let mock = Mock::new(vec![HANG_UP; 12]);
    let error = mock.client_with(|config| config.connect_timeout = SHORT).describe(&table()).unwrap_err();
    assert!(matches!(error, Error::Disconnected { .. } | Error::Unreachable { .. }), "{error}");
}

#[test]
fn a_repeated_create_keeps_its_nonce_and_a_failed_procedure_is_an_error() {
    let exception = failure::Exception { class: Some("java.io.IOException".into()), message: Some("no room".into()) };
    let mock = Mock::new([
        HANG_UP,
        reply(proto::Procedure { id: Some(9) }),
        reply(proto::ProcedureResult { state: 1, failure: None }),
        reply(proto::ProcedureResult { state: 2, failure: Some(Failure { exception: Some(exception) }) }),
    ]);
    let message = mock.client().create_table(&descriptor(&["f"]), &[]).unwrap_err().to_string();
    assert!(message.ends_with("IOException: no room"), "{message}");
    let requests: Vec<proto::CreateTableRequest> = mock.requests("CreateTable");
    assert_ne!(requests[0].nonce, 0);
    assert_eq!(requests[0], requests[1]);
}

#[test]
fn bad_splits_and_families_never_reach_the_master() {
    let mock = Mock::new([]);
    let long = "k".repeat(32_767);
    for (families, splits, expected) in [
        (&["f"][..], &["b", "a"][..], "\"a\" follows \"b\""),
        (&["f"], &["a", "a"], "strictly ascending"),
        (&["f"], &[""], "one has 0"),
        (&["f"], &[&long], "one has 32767"),
        (&[], &[], "at least one column family"),
        (&["f", "f"], &[], "given twice"),
        (&["a:b"], &[], "a colon"),
        (&[".f"], &[], "reserves"),
    ] {
        let splits: Vec<Vec<u8>> = splits.iter().map(|&key| key.into()).collect();
        let message = mock.client().create_table(&descriptor(families), &splits).unwrap_err().to_string();
        assert!(message.contains(expected), "{expected}: {message}");
    }
    assert!(mock.methods().is_empty());
}

#[test]
fn meta_is_read_again_until_it_has_no_hole() {
    let mock = Mock::new([]);
    mock.then([mock.meta(&[("", "g"), ("p", "")]), enabled(), mock.meta(&[("", "g"), ("g", "p"), ("p", "")])]);
    let starts: Vec<_> =
        mock.client().regions(&table(), &Rows::ALL).unwrap().into_iter().map(|region| region.rows.start).collect();
    assert_eq!(starts, [&b""[..], b"g", b"p"]);
}

#[test]
fn a_path_that_is_no_token_is_never_sent_to_cleanup() {
    let mock = Mock::new([reply(proto::PrepareBulkLoadResponse { token: "hdfs://nn/hbase".into() })]);
    assert!(matches!(mock.client().root_dir(None), Err(Error::Malformed { .. })));
    assert_eq!(mock.methods(), ["PrepareBulkLoad"]);
}

#[test]
fn a_snapshot_is_awaited_and_never_asked_for_twice_after_a_lost_reply() {
    let state = |done| reply(proto::SnapshotState { done: Some(done) });
    let mock =
        Mock::new([Step::Throw("PleaseHoldException"), reply(proto::Empty {}), state(false), state(true), HANG_UP]);
    let client = mock.client();
    client.snapshot(&table(), "first").unwrap();
    assert!(matches!(client.snapshot(&table(), "second"), Err(Error::Disconnected { .. })));
    assert!(matches!(client.snapshot(&table(), "../third"), Err(Error::InvalidRequest(_))));
    assert_eq!(mock.methods(), ["Snapshot", "Snapshot", "IsSnapshotDone", "IsSnapshotDone", "Snapshot"]);
}

#[test]
fn a_snapshot_that_never_completes_meets_the_deadline() {
    let mock = Mock::new(vec![reply(proto::Empty {}); 100]);
    let error = mock.client_with(|config| config.procedure_timeout = SHORT).snapshot(&table(), "s").unwrap_err();
    assert!(matches!(error, Error::SnapshotUnfinished { .. }), "{error}");
}

#[test]
fn a_bootstrap_node_needs_a_host_and_a_port() {
    for node in ["localhost", ":1", "localhost:rpc"] {
        let error = Client::connect(Config { bootstrap: vec![node.into()], ..Config::new("", "etl") }).unwrap_err();
        assert!(error.to_string().ends_with("write host:port"), "{node}: {error}");
    }
}

#[test]
fn a_zookeeper_that_is_silent_or_hangs_up_is_named() {
    let [silent, rude] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let addresses = [&silent, &rude].map(|listener| listener.local_addr().unwrap().to_string());
    thread::spawn(move || rude.incoming().for_each(drop));
    for address in addresses {
        let error = Client::connect(Config::new(&address, "etl")).unwrap_err();
        assert!(error.to_string().starts_with(&format!("cannot reach ZooKeeper at {address}")), "{error}");
    }
}

#[test]
fn an_unparsable_quorum_is_no_transient_error() {
    for quorum in ["", "127.0.0.1:port"] {
        let error = Client::connect(Config::new(quorum, "etl")).unwrap_err();
        assert!(matches!(error, Error::InvalidRequest(_)), "{quorum}: {error}");
    }
}
