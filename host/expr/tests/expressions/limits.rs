//! Nothing in a job or a record may panic, overflow the stack, or take all the memory.

use std::thread;

use crate::support::evaluate;

fn nested(before: &str, after: &str, times: usize) -> String {
    format!("{}x{}", before.repeat(times), after.repeat(times))
}

#[track_caller]
fn assert_refused(sql: &str, x: &[u8], reason: &str) {
    let error = evaluate(sql, "UTC", x).unwrap_err();
    assert!(error.contains(reason) && error.len() < 1000, "{error}");
}

#[test]
fn deep_expressions_work_or_are_refused_on_a_small_stack() {
    let shapes =
        [("(", ")"), ("upper(", ")"), ("- ", ""), ("", " + 1"), ("", "::string"), ("try(", ")"), ("right(", ", 1)")];
    let test = move || {
        for (before, after) in shapes {
            assert!(evaluate(&nested(before, after, 98), "UTC", b"1").unwrap().is_some());
            assert_refused(&nested(before, after, 100_000), b"1", "levels deep");
        }
        for (before, after) in [("NOT ", ""), ("", ".a"), ("", " IS NULL"), ("x[", "]"), ("CASE WHEN ", " THEN 1 END")]
        {
            assert_refused(&nested(before, after, 100_000), b"1", "levels deep");
        }
        assert_refused(&format!("cast(x AS {})", nested("array<", ">", 100_000)), b"1", "levels deep");
        assert_refused(&nested("array(", ")", 90), b"1", "levels deep");
        assert_refused(&nested("nullif(", ", 'a')", 90), b"1", "steps");
        assert_refused(&format!("x RLIKE '{}'", nested("(", ")", 100_000)), b"1", "regular expression");
        assert_refused(&format!("date_format(x, '{}')", "[".repeat(100_000)), b"1", "too many");
        let deep_json = nested("[", "]", 100_000).replace('x', "");
        assert_eq!(
            evaluate("length(get_json_object(x, '$[0]'))", "UTC", deep_json.as_bytes()),
            Ok(Some("199998".into()))
        );
    };
    thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn long_chains_are_not_deep() {
    let terms = |term: fn(usize) -> String, separator| (0..3000).map(term).collect::<Vec<_>>().join(separator);
    for sql in [terms(|n| format!("x = {n}"), " OR "), format!("x IN ({})", terms(|n| n.to_string(), ", "))] {
        assert_eq!(evaluate(&sql, "UTC", b"2999"), Ok(Some("true".into())));
    }
    assert_eq!(evaluate(&terms(|_| "x".into(), " || "), "UTC", b"a"), Ok(Some("a".repeat(3000).into())));
}

#[test]
fn huge_values_are_refused() {
    for sql in [
        "repeat(x, 2147483647)",
        "repeat('ab', 2147483647)",
        "space(2147483647 + 0 * length(x))",
        "lpad(x, 2147483647, '北')",
        "replace(repeat(x, 100000), x, repeat(x, 100000))",
        "regexp_replace(repeat(x, 1000), '(.+)', repeat('$1', 100000))",
        "array_join(split(repeat(x, 10000), 'a'), repeat(x, 10000))",
        "size(split(repeat(x, 3000000), 'a'))",
        "length(repeat(x, 30000000)) + length(repeat(x, 30000001)) + length(repeat(x, 30000002))",
    ] {
        assert_refused(sql, b"ab", " MiB");
    }
}

#[test]
fn no_function_panics_on_extreme_arguments() {
    const VALUES: [&str; 25] = [
        "x",
        "first",
        "last",
        "day",
        "NULL",
        "''",
        "'é'",
        "x'FF'",
        "0",
        "-1Y",
        "-2147483648",
        "9223372036854775807",
        "-9223372036854775808",
        "-1e308",
        "double('NaN')",
        "-99999999999999999999999999999999999999",
        "0.00000000000000000000000000000000000001",
        "DATE '0000-01-01'",
        "TIMESTAMP '9999-12-31 23:59:59.999999'",
        "INTERVAL -9223372036854775808 microseconds",
        "INTERVAL 9223372036854775807 months",
        "array(NULL)",
        "map(1, x)",
        "'year'",
        "'UTF-8'",
    ];
    let mut state: u64 = 1;
    let mut pick = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        VALUES[(state >> 33) as usize % VALUES.len()]
    };
    let mut expressions = Vec::new();
    for a in VALUES {
        for operator in ["+", "-", "*", "/", "%", "DIV", "<", "&", ">>>", "||"] {
            expressions.extend(VALUES.map(|b| format!("{a} {operator} {b}")));
        }
        let types = ["tinyint", "bigint", "float", "decimal(38, 38)", "boolean", "date", "timestamp", "array<date>"];
        expressions.extend(types.map(|ty| format!("cast({a} AS {ty})")));
        expressions.extend(VALUES.map(|b| format!("({a})[{b}]")));
    }
    for unit in ["YEAR", "WEEK", "MICROSECOND"] {
        for (a, b) in VALUES.iter().flat_map(|a| VALUES.map(|b| (a, b))) {
            expressions.extend(["timestampadd", "timestampdiff"].map(|name| format!("{name}({unit}, {a}, {b})")));
        }
    }
    for name in hbulk_expr::function_names() {
        expressions.extend(VALUES.map(|a| format!("{name}({a})")));
        expressions.extend(VALUES.iter().flat_map(|a| VALUES.map(|b| format!("{name}({a}, {b})"))));
        for count in [3; 200].into_iter().chain([0, 4, 4, 4, 5, 6, 6, 6, 7]) {
            expressions.push(format!("{name}({})", (0..count).map(|_| pick()).collect::<Vec<_>>().join(", ")));
        }
    }
    let panics = |sql: &&String| std::panic::catch_unwind(|| evaluate(sql, "+14:00", b"-1e37")).is_err();
    assert_eq!(expressions.iter().filter(panics).take(20).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_part_of_an_expression_parses_or_is_refused_within_its_text() {
    let sql = "CASE WHEN `é` NOT LIKE ANY (r'a', \"\\u00e9\") /* c */ \
               THEN trim(BOTH 'é' FROM a.1[0]::array<array<int>>) \
               ELSE INTERVAL -1 day '2' HOUR + .5e-3BD * extract(YEAR FROM date '2024') END -- é";
    let cuts: Vec<usize> = (0..=sql.len()).filter(|&at| sql.is_char_boundary(at)).collect();
    for part in cuts.iter().flat_map(|&start| cuts.iter().filter_map(move |&end| sql.get(start..end))) {
        let spec = hbulk_expr::Spec { key: crate::support::text(7, part), ..Default::default() };
        if let Err(error) = hbulk_expr::Mapping::parse(&spec) {
            assert!(error.id == 7 && part.get(error.span.clone()).is_some(), "{part}: {error:?}");
        }
    }
}
