use std::time::Duration;

use super::mock::{HANG_UP, Mock, Step, reply, table};
use crate::{Client, Durability, Error, RowMutation, Rows, proto};

/// Rows of one cell each.
fn rows(keys: &str) -> Vec<RowMutation> {
    let row = |key: &str| {
        let mut mutation = RowMutation::new(key.as_bytes());
        mutation.push(b"f", b"q", 1, 4, None, b"v");
        mutation
    };
    keys.split_whitespace().map(row).collect()
}

/// As a run does, it looks the regions up before its first write.
fn write(client: &Client, keys: &str) -> Result<(), Error> {
    client.regions(&table(), &Rows::ALL)?;
    client.mutate(&table(), &rows(keys), Durability::Table)
}

/// Regions are separated by `|`. An action is `ok` or an exception, and `!` marks one for the whole region.
fn outcomes(text: &str) -> Step {
    let thrown = |class: &str| proto::Pair { key: format!("a.b.{class}").into(), value: b"the reason".into() };
    let action = |(word, index): (&str, u32)| proto::ActionOutcome {
        index: Some(index),
        exception: (word != "ok").then(|| thrown(word)),
    };
    let region = |text: &str| match text.trim().strip_prefix('!') {
        Some(class) => proto::RegionOutcome { actions: Vec::new(), exception: Some(thrown(class)) },
        None => {
            // Servers keep no order within a region.
            let mut actions: Vec<_> = text.split_whitespace().zip(0..).map(action).collect();
            actions.reverse();
            proto::RegionOutcome { actions, exception: None }
        }
    };
    reply(proto::MultiResponse { regions: text.split('|').map(region).collect() })
}

/// The rows of each Multi call, in the same notation.
fn sent(mock: &Mock) -> Vec<String> {
    let region = |region: &proto::multi_request::RegionActions| {
        region.actions.iter().map(|action| action.mutation.row.escape_ascii().to_string()).collect::<Vec<_>>().join(" ")
    };
    let call = |request: &proto::MultiRequest| request.regions.iter().map(region).collect::<Vec<_>>().join(" | ");
    mock.requests("Multi").iter().map(call).collect()
}

fn with_two_regions(script: impl IntoIterator<Item = Step>) -> Mock {
    let mock = Mock::new([]);
    mock.then([mock.meta(&[("", "m"), ("m", "")])]);
    mock.then(script);
    mock
}

#[test]
fn only_the_actions_that_failed_are_sent_again_and_locations_are_kept() {
    let busy = outcomes("ok RegionTooBusyException | !RegionTooBusyException");
    let mock = with_two_regions([busy, outcomes("ok | ok ok"), outcomes("ok")]);
    let client = mock.client();
    write(&client, "x a y b").unwrap();
    client.mutate(&table(), &rows("c"), Durability::Table).unwrap();
    assert_eq!(sent(&mock), ["a b | x y", "b | x y", "c"]);
    assert_eq!(mock.methods(), ["Scan", "Multi", "Multi", "Multi"]);
}

#[test]
fn rows_follow_a_region_that_split() {
    let mock = with_two_regions([outcomes("ok | !NotServingRegionException")]);
    mock.then([mock.meta(&[("m", "y")]), mock.meta(&[("y", "")]), outcomes("ok | ok")]);
    write(&mock.client(), "a x y").unwrap();
    assert_eq!(sent(&mock), ["a | x y", "x | y"]);
}

#[test]
fn a_call_with_no_reply_or_a_failing_log_is_repeated_whole() {
    for fault in [HANG_UP, Step::Throw("RegionServerAbortedException"), outcomes("IOException | !DamagedWALException")]
    {
        let mock = with_two_regions([fault]);
        mock.then([mock.meta(&[("", "")]), outcomes("ok ok")]);
        write(&mock.client(), "a x").unwrap();
        assert_eq!(sent(&mock), ["a | x", "a x"]);
    }
}

#[test]
fn a_region_in_transition_holds_up_only_its_own_rows() {
    let mock = Mock::new([]);
    let enabled = reply(proto::TableStateResponse { state: Some(Default::default()) });
    mock.then([
        mock.closed_region("", "m"),
        enabled,
        mock.meta(&[("m", "")]),
        outcomes("ok"),
        mock.meta(&[("", "m")]),
        outcomes("ok"),
    ]);
    mock.client().mutate(&table(), &rows("a x"), Durability::Table).unwrap();
    assert_eq!(sent(&mock), ["x", "a"]);
}

#[test]
fn calls_shrink_until_a_quota_lets_them_pass_and_then_grow() {
    let refused = || outcomes("!RpcThrottlingException");
    let mock = with_two_regions([refused(), refused(), outcomes("ok"), outcomes("ok ok"), outcomes("ok")]);
    write(&mock.client(), "a b c d").unwrap();
    assert_eq!(sent(&mock), ["a b c d", "a b", "a", "b c", "d"]);
}

#[test]
fn a_quota_that_names_too_long_a_wait_ends_the_write() {
    let value = b"number of write requests exceeded - wait 1hr, 0ms".into();
    let exception = Some(proto::Pair { key: b"a.RpcThrottlingException".into(), value });
    let refused =
        reply(proto::MultiResponse { regions: vec![proto::RegionOutcome { actions: Vec::new(), exception }] });
    let message = write(&with_two_regions([refused]).client(), "a").unwrap_err().to_string();
    assert!(message.contains("wait 1hr") && message.contains("set_quota"), "{message}");
}

#[test]
fn a_hopeless_action_ends_the_write_and_names_its_row() {
    let mock = with_two_regions([outcomes("RegionTooBusyException | ok FailedSanityCheckException")]);
    let message = write(&mock.client(), "a x y").unwrap_err().to_string();
    let server = mock.region().server;
    let expected =
        format!("cannot write row \"y\" to table t: Multi on {server}: FailedSanityCheckException: the reason");
    assert_eq!((message, sent(&mock).len()), (expected, 1));
}

#[test]
fn retries_go_on_while_there_is_progress_and_no_longer() {
    let patience = |config: &mut crate::Config| config.retry_timeout = Duration::from_millis(100);
    // The pauses of these rounds add up to twice the patience.
    let one_more = (0..12).rev().map(|left| outcomes(&format!("ok{}", " RegionTooBusyException".repeat(left))));
    write(&with_two_regions(one_more).client_with(patience), "a b c d e f g h i j k l").unwrap();

    let mock = with_two_regions(vec![outcomes("RegionTooBusyException"); 30]);
    let error = write(&mock.client_with(patience), "a").unwrap_err();
    assert!(error.is_exception("RegionTooBusyException") && !error.is_transient(), "{error}");
    assert!(error.to_string().starts_with("cannot write row \"a\""), "{error}");
}

#[test]
fn a_reply_that_skips_or_invents_an_outcome_is_no_success() {
    let twice = vec![proto::ActionOutcome { index: Some(0), exception: None }; 2];
    let twice = reply(proto::MultiResponse { regions: vec![proto::RegionOutcome { actions: twice, exception: None }] });
    for step in [outcomes("ok"), outcomes("ok ok ok"), outcomes("ok ok | ok"), twice, reply(proto::Empty {})] {
        let message = write(&with_two_regions([step]).client(), "a b").unwrap_err().to_string();
        assert!(message.contains("malformed reply"), "{message}");
    }
}

#[test]
fn a_cell_that_hbase_cannot_store_as_given_stops_the_write_before_it_starts() {
    let (mock, long) = (Mock::new([]), "k".repeat(32_768));
    for (row, family, timestamp, kind, expected) in [
        ("", "f", 1, 4, "a row key must be"),
        (&long, "f", 1, 4, "a row key must be"),
        ("r", &long[..128], 1, 4, "a family must be"),
        ("r", "f", -1, 4, "negative"),
        ("r", "f", i64::MAX, 4, "would add a version"),
        ("r", "f", 1, 255, "neither a put nor a delete"),
    ] {
        let mut rows = [rows("a"), vec![RowMutation::new(row.as_bytes())]].concat();
        rows[1].push(family.as_bytes(), b"q", timestamp, kind, None, b"v");
        let message = mock.client().mutate(&table(), &rows, Durability::Table).unwrap_err().to_string();
        assert!(message.contains(expected) && message.len() < 400, "{expected}: {message}");
    }
    assert!(mock.methods().is_empty());
}
