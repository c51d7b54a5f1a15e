//! `explode`. host/python/tests/test_explode.py holds its meaning to Spark's.

use crate::support::{Workdir, brief, job};

const JSON: &str = "paths = 'in.jsonl'";
const ORDERS: &str = r#"{"id": "a", "items": [{"sku": "x", "qty": 1}, {"SKU": "y", "qty": 2, "box": {"size": [7]}}]}
{"id": "b", "items": []}
{"id": "c", "items": [{"sku": "z", "qty": "many"}, {"sku": "w", "qty": 3}]}
"#;

fn orders(map: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("job.toml", job(JSON, map)).write("in.jsonl", ORDERS);
    dir
}

#[test]
fn a_bad_item_rejects_its_whole_record() {
    let dir = orders("explode = 'explode(items) AS item'\nkey = 'id || item.sku'\ncells.'d:q' = 'int(item.qty)'");
    dir.run("build job.toml --out out").ends(3, &["in.jsonl:3", "at position 0 of items: d:q = int(item.qty): 'many'"]);
    assert_eq!(brief(&dir.cells("--max-errors 1 --rejects bad --report r.json")), ["ax q=1", "ay q=2"]);
    assert_eq!(dir.read("bad"), ORDERS.split_inclusive('\n').nth(2).unwrap());
    let report = dir.json("r.json");
    assert_eq!(["accepted", "filtered", "rejected", "rows"].map(|name| &report[name]), [1, 1, 1, 2]);
}

#[test]
fn items_can_be_cells_of_one_row_beside_the_records_own() {
    let map = "explode = 'posexplode(items) AS (n, item)'\nwhere = \"item.sku <> 'x'\"\nkey = 'id'\n\
        cells.'d:id' = 'id'\ncells.'d:{item.sku}' = 'coalesce(item.box.size[0], n)'";
    let dir = orders(map);
    assert_eq!(brief(&dir.cells("--report r.json")), ["a id=a", "a y=7", "c id=c", "c w=1", "c z=0"]);
    assert_eq!(dir.json("r.json")["duplicates"], 0);
}

#[test]
fn of_items_with_one_key_the_first_or_the_last_is_kept() {
    let dir = orders("explode = 'explode(items) AS item'\nkey = 'id'\ncells.'d:*' = 'item.* EXCEPT (sku, box)'");
    dir.run("build job.toml --out out").ends(3, &["conflicting", "row a, column d:qty"]);
    assert_eq!(brief(&dir.cells("--set map.duplicates=first")), ["a qty=1", "c qty=many"]);
    assert_eq!(brief(&dir.cells("--set map.duplicates=last")), ["a qty=2", "c qty=3"]);
}

#[test]
fn an_items_name_hides_a_field_but_not_in_the_list_itself() {
    let dir = Workdir::new();
    let map = "explode = \"explode(split(tag, ';')) AS tag\"\nkey = 'tag'\ncells.'d:{id}' = 'upper(tag) || upper(tag)'";
    dir.write("job.toml", job("paths = 'in.csv'", map)).write("in.csv", "id,tag\n1,a;b\n2,b\n");
    assert_eq!(brief(&dir.cells("")), ["a 1=AA", "b 1=BB", "b 2=BB"]);
}

#[test]
fn json_in_a_field_may_span_lines_and_must_be_sound() {
    let dir = Workdir::new();
    let map = "explode = 'explode(items) AS item'\nkey = 'id || item.sku'\ncells.'d:q' = 'item.qty'";
    let lists = [
        "[\n  {'sku': 'x\\u0079', 'q\\u0074y': 1},\r\n  {'sku': 'z', 'qty': [2, 3]}\n]",
        "[{'sku': 'x', 'qty': 1\n2}]",
        "[{'sku': 'x', 'qty': 1}] and more",
        "[{'sku': 'x', 'qty': 1, 'qty': 2}]",
    ];
    let records: String =
        (1..).zip(lists).map(|(id, list)| format!("{id},\"{}\"\n", list.replace('\'', "\"\""))).collect();
    dir.write("job.toml", job("paths = 'in.csv'", map)).write("in.csv", format!("id,items\n{records}"));
    assert_eq!(brief(&dir.cells("--max-errors 3 --rejects bad")), ["1xy q=1", "1z q=[2,3]"]);
    let reasons = dir.read("bad.reasons");
    assert_eq!(["is not an array", "appears twice"].map(|why| reasons.matches(why).count()), [2, 1]);
}

#[test]
fn a_member_that_no_item_has_is_an_error_in_the_job() {
    let dir = orders("explode = 'explode(items) AS item'\nkey = 'id || item.sku'\ncells.'d:q' = 'item.qtty'");
    dir.run("build job.toml --out out").ends(2, &["job.toml:8", "no field `items[*].qtty`", "`items[*].qty`"]);
    dir.write("in.jsonl", "{\"id\": \"b\", \"items\": []}\n").run("build job.toml --out out").ends(0, &["1 filtered"]);
}

#[test]
fn what_cannot_be_exploded_is_named() {
    for (explode, status, reason) in [
        ("items", 2, "expected explode, explode_outer"),
        ("explode(items) item", 2, "expected `AS`"),
        ("posexplode(items) AS item", 2, "takes AS n, item for an array"),
        ("explode(items) AS a, A", 2, "two parts are named"),
        ("explode(size(items)) AS item", 2, "found int"),
        ("explode(map(id, 1)) AS item", 2, "name both"),
        ("explode(array(id)) AS k, v", 2, "name one part less"),
        ("explode(items) AS k, v", 3, "name one part less"),
        ("explode(items[0]) AS item", 3, "name both parts"),
        ("explode(id) AS item", 3, "split(x, ',')"),
        ("explode('[1, 2' || id) AS item", 3, "is not an array"),
    ] {
        let dir = orders(&format!("explode = \"{explode}\"\nkey = 'id'\ncells.'d:v' = '1'"));
        dir.run("build job.toml --out out").ends(status, &[reason]);
    }
}
