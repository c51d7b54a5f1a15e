//! Holds the functions to real Spark. `tests/spark/README.md` describes the cases.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::process::{Command, Stdio};

use hbulk_test_support::repository_root;
use serde_json::{Value, json};

use crate::support::evaluate;

type Answer = Result<Option<Vec<u8>>, String>;

#[derive(Clone, Default)]
struct Case {
    place: String,
    zone: String,
    sql: String,
    /// With each `${}` value hidden from the folding of constants.
    per_record: String,
    /// What Spark evaluates in its place.
    equivalent: Option<String>,
    refused: bool,
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(repository_root().join("tests/spark/cases")).unwrap() {
        let path = entry.unwrap().path();
        let content = fs::read_to_string(&path).unwrap();
        let mut sets = HashMap::from([("zone", "UTC")]);
        for (index, line) in content.lines().enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with("# "))
        {
            if let Some(definition) = line.strip_prefix('@') {
                sets.extend(definition.split_once(" = "));
                continue;
            }
            let (line, equivalent) =
                line.split_once(" ~> ").map_or((line, None), |(ours, theirs)| (ours, Some(theirs.into())));
            let template = line.strip_prefix("refused: ").unwrap_or(line);
            let place = format!("{}:{}", path.file_name().unwrap().display(), index + 1);
            let start =
                Case { place, zone: sets["zone"].into(), equivalent, refused: template != line, ..Case::default() };
            expand(start, template, 1, &sets, &mut cases);
        }
    }
    cases
}

fn expand(mut case: Case, template: &str, number: usize, sets: &HashMap<&str, &str>, cases: &mut Vec<Case>) {
    let open = [template.find("${"), template.find("#{")].into_iter().flatten().min();
    let (plain, rest) = template.split_at(open.unwrap_or(template.len()));
    case.sql += plain;
    case.per_record += plain;
    let mut depth = 0;
    let closes = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == '}' && depth == 0
    };
    let Some(close) = rest.find(closes) else { return cases.push(case) };
    let choices = &rest[2..close];
    for choice in sets.get(choices).unwrap_or(&choices).split(" ; ") {
        let mut case = case.clone();
        case.sql += choice;
        case.per_record += &if rest.starts_with('$') { format!("if(x = '', {choice}, NULL)") } else { choice.into() };
        case.equivalent = case.equivalent.map(|sql| sql.replace(&format!("${number}"), choice));
        expand(case, &rest[close + 1..], number + 1, sets, cases);
    }
}

fn ask_spark(questions: &[Value]) -> Vec<Value> {
    let mut command = Command::new("python3");
    command.arg(repository_root().join("tests/spark/evaluate.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().expect("python3 is needed");
    let sent = std::io::Write::write_all(&mut child.stdin.take().unwrap(), json!(questions).to_string().as_bytes());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && sent.is_ok(), "Spark failed:\n{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn answer_of(spark: &Value) -> Answer {
    let bytes =
        |hex: &str| (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
    spark["error"].as_str().map_or_else(|| Ok(spark["hex"].as_str().map(bytes)), |error| Err(error.into()))
}

fn shown(answer: &Answer) -> String {
    match answer {
        Ok(Some(bytes)) => format!("'{}'", bytes.escape_ascii()),
        Ok(None) => "NULL".into(),
        Err(error) => format!("an error ({error})"),
    }
}

fn disagreement(case: &Case, ours: &Answer, spark: &Value) -> Option<String> {
    let same = |a: &Answer, b: &Answer| a.as_ref().ok() == b.as_ref().ok();
    let (theirs, per_record) = (answer_of(spark), evaluate(&case.per_record, &case.zone, b""));
    if !same(ours, &per_record) {
        return Some(format!("as a constant {}, and per record {}", shown(ours), shown(&per_record)));
    }
    let agrees = if case.refused { ours.is_err() && theirs.is_ok() } else { same(ours, &theirs) };
    if !agrees || case.equivalent.is_some() && theirs.is_err() {
        return Some(format!("hbulk gives {}, and Spark {}", shown(ours), shown(&theirs)));
    }
    let their_type = spark["type"].as_str().filter(|_| ours.is_ok() && case.equivalent.is_none())?;
    let our_type = String::from_utf8(evaluate(&format!("typeof({})", case.sql), &case.zone, b"").unwrap()?).unwrap();
    // Spark has no type for text that is used as a number.
    (our_type != their_type && our_type != "number")
        .then(|| format!("the type is {our_type}, and in Spark {their_type}"))
}

mod with_java {
    use super::*;

    #[test]
    fn expressions_mean_what_they_mean_in_spark() {
        let cases = cases();
        let ours: Vec<Answer> = cases.iter().map(|case| evaluate(&case.sql, &case.zone, b"")).collect();
        let question = |(case, ours): (&Case, &Answer)| {
            let sql = case.equivalent.as_ref().unwrap_or(&case.sql);
            json!({ "zone": case.zone, "sql": sql, "alone": ours.is_err() && !case.refused })
        };
        let theirs = ask_spark(&cases.iter().zip(&ours).map(question).collect::<Vec<_>>());
        assert_eq!(theirs.len(), cases.len());
        let differing = cases.iter().zip(&ours).zip(&theirs).filter_map(|((case, ours), theirs)| {
            Some(format!("{}: {}: {}", case.place, case.sql, disagreement(case, ours, theirs)?))
        });
        let differing: Vec<String> = differing.collect();
        println!("{} expressions, of which {} fail", cases.len(), ours.iter().filter(|answer| answer.is_err()).count());
        assert!(differing.is_empty(), "{} disagree:\n{}", differing.len(), differing.join("\n"));
    }
}

#[test]
fn every_function_has_a_case() {
    let cases = cases();
    let calls = cases.iter().flat_map(|case| case.sql.split_inclusive('(')).filter_map(|part| part.strip_suffix('('));
    let called: HashSet<&str> =
        calls.filter_map(|part| part.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()).collect();
    let missing: Vec<&str> = hbulk_expr::function_names().into_iter().filter(|name| !called.contains(name)).collect();
    assert_eq!(missing, [""; 0]);
}
