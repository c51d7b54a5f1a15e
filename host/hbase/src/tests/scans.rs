use std::time::Duration;

use super::mock::{HANG_UP, Mock, Step, batch, reply, table};
use crate::{Error, Scan, proto};

/// A batch whose cells are written `row/qualifier`.
fn cells(names: &str, more: bool) -> Step {
    let parts: Vec<_> = names.split_whitespace().map(|name| name.replace('/', "/f:")).collect();
    let cells = parts.iter().filter_map(|name| name.split_once('/')).map(|(row, column)| (row, column, &b"v"[..]));
    batch(&cells.collect::<Vec<_>>(), more)
}

fn closed() -> Step {
    reply(proto::Empty {})
}

fn with_one_region(script: impl IntoIterator<Item = Step>) -> Mock {
    let mock = Mock::new([]);
    mock.then([mock.meta(&[("", "")])]);
    mock.then(script);
    mock
}

fn scan(mock: &Mock) -> Result<String, Error> {
    let client = mock.client();
    let names = client
        .scan(&table(), Scan::default())
        .map(|cell| cell.map(|cell| format!("{}/{}", cell.row().escape_ascii(), cell.qualifier().escape_ascii())));
    Ok(names.collect::<Result<Vec<_>, _>>()?.join(" "))
}

/// The start rows of the scanners that were opened on the table.
fn starts(mock: &Mock) -> Vec<String> {
    let opened = mock.requests::<proto::ScanRequest>("Scan").into_iter().filter_map(|request| request.scan);
    opened.filter(|scan| scan.families.is_empty()).map(|scan| String::from_utf8(scan.start).unwrap()).collect()
}

#[test]
fn a_heartbeat_is_not_the_end() {
    let mock = with_one_region([cells("a/1", true), cells("", true), cells("a/2 b/1", false)]);
    assert_eq!(scan(&mock).unwrap(), "a/1 a/2 b/1");
    let sequence: Vec<_> = mock.requests::<proto::ScanRequest>("Scan")[1..].iter().map(|r| r.call_seq).collect();
    assert_eq!(sequence, [Some(0), Some(1), Some(2)]);
}

#[test]
fn a_scanner_lost_inside_a_row_resumes_after_the_last_cell() {
    for fault in [
        "UnknownScannerException",
        "regionserver.LeaseException",
        "OutOfOrderScannerNextException",
        "ScannerResetException",
    ] {
        let mock = with_one_region([cells("a/1 b/1 b/2 b/3", true), Step::Throw(fault), closed()]);
        mock.then([cells("b/1", true), cells("b/2 b/3 b/4 c/1", false)]);
        assert_eq!(scan(&mock).unwrap(), "a/1 b/1 b/2 b/3 b/4 c/1");
        assert_eq!(starts(&mock), ["", "b"]);
    }
}

/// Each cell's first value byte, after a scanner is lost in row `b` and the row is then written with `second`.
fn values_across_a_resume(value_bytes: usize, second: u8) -> Result<String, Error> {
    let [old, new] = [b'1', second].map(|byte| vec![byte; value_bytes]);
    let lost = Step::Throw("UnknownScannerException");
    let mock = with_one_region([batch(&[("a", "f:p", b"0"), ("b", "f:p", &old)], true), lost, closed()]);
    mock.then([batch(&[("b", "f:p", &new)], true), batch(&[("b", "f:q", &[second])], false)]);
    mock.client().scan(&table(), Scan::default()).map(|cell| Ok(char::from(cell?.value()[0]))).collect()
}

#[test]
fn a_row_that_is_written_while_its_scanner_is_lost_is_not_mixed() {
    assert_eq!(values_across_a_resume(1, b'2').unwrap(), "022");
}

#[test]
fn a_row_too_large_to_hold_back_must_come_again_unchanged() {
    assert_eq!(values_across_a_resume(17 << 20, b'1').unwrap(), "011");
    assert!(matches!(values_across_a_resume(17 << 20, b'2'), Err(Error::RowChanged { row, .. }) if row == b"b"));
}

#[test]
fn cells_with_equal_keys_survive_a_resume_once_each() {
    let mock = with_one_region([cells("a/1 a/1", true), Step::Throw("UnknownScannerException"), closed()]);
    mock.then([cells("a/1 a/1 a/1 a/2", false)]);
    assert_eq!(scan(&mock).unwrap(), "a/1 a/1 a/1 a/2");
}

#[test]
fn a_lost_reply_and_a_split_lead_to_the_daughters() {
    let mock = with_one_region([cells("a/1 b/1", true), HANG_UP, closed()]);
    mock.then([mock.meta(&[("", "m")]), cells("b/1 c/1", false), mock.meta(&[("m", "")]), cells("x/1", false)]);
    assert_eq!(scan(&mock).unwrap(), "a/1 b/1 c/1 x/1");
    assert_eq!(starts(&mock), ["", "b", "m"]);
}

#[test]
fn a_scan_that_never_gets_further_gives_up() {
    for first_batch in ["a/1", ""] {
        let round = [cells(first_batch, true), Step::Throw("ScannerResetException"), closed()];
        let mock = with_one_region(round.into_iter().cycle().take(90));
        let client = mock.client_with(|config| config.retry_timeout = Duration::from_millis(300));
        let error = client.scan(&table(), Scan::default()).find_map(Result::err).unwrap();
        assert!(error.is_exception("ScannerResetException"), "{error}");
    }
}

#[test]
fn a_scanner_that_a_quota_refuses_is_asked_again() {
    let refused = Step::Throw("quotas.RpcThrottlingException");
    let mock = with_one_region([cells("a/1", true), refused, cells("a/2", false)]);
    assert_eq!(scan(&mock).unwrap(), "a/1 a/2");
    let sequence: Vec<_> = mock.requests::<proto::ScanRequest>("Scan")[1..].iter().map(|r| r.call_seq).collect();
    assert_eq!(sequence, [Some(0), Some(1), Some(1)]);
}

#[test]
fn cells_out_of_order_are_an_error() {
    let mock = with_one_region([cells("b/1", true), cells("a/1", false)]);
    assert!(matches!(scan(&mock), Err(Error::OutOfOrder { row, .. }) if row == b"a"));
}

#[test]
fn missing_cells_are_an_error() {
    let Step::Reply(announcement, _) = cells("a/1", false) else { unreachable!() };
    let mock = with_one_region([Step::Reply(announcement, Vec::new())]);
    assert!(matches!(scan(&mock), Err(Error::Malformed { .. })));
}

#[test]
fn dropping_a_scanner_closes_it() {
    let mock = with_one_region([cells("a/1 b/1", true), cells("c/1", true), closed()]);
    mock.client().scan(&table(), Scan::default()).next().unwrap().unwrap();
    let last: proto::ScanRequest = mock.requests("Scan").pop().unwrap();
    assert_eq!((last.scanner_id, last.close), (Some(7), true));
}
