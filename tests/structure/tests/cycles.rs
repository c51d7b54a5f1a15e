use std::fs;
use std::path::Path;

use hbulk_structure::{crate_roots, cycles};

#[test]
fn no_crate_has_a_cycle_between_its_modules() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut found = Vec::new();
    for dir in ["guest", "host", "wit"] {
        let roots = crate_roots(&repository.join(dir));
        assert!(!roots.is_empty(), "{dir} has no crate");
        for root in roots {
            let name = root.strip_prefix(&repository).unwrap().display();
            found.extend(cycles(&root).iter().map(|cycle| format!("{name}: {cycle}")));
        }
    }
    assert!(found.is_empty(), "modules use each other; move what they share to one below them\n{}", found.join("\n"));
}

fn cycles_of(files: &[(&str, &str)]) -> Vec<String> {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    cycles(&dir.path().join("lib.rs"))
}

/// `a` uses `b`, so any use of `a` in `b` closes a cycle.
fn cycles_with_b(b: &str) -> Vec<String> {
    let root = "mod a; mod b; pub use a::{A, B as Renamed}; pub use std::fmt; struct Own;";
    cycles_of(&[("lib.rs", root), ("a.rs", "use crate::b::B;"), ("b.rs", b)])
}

#[test]
fn a_cycle_is_spelt_out() {
    let found = cycles_of(&[
        ("lib.rs", "mod a; mod b; mod c; pub use c::C;"),
        ("a.rs", "use crate::b::B;"),
        ("b/mod.rs", "mod inner;"),
        ("b/inner.rs", "use crate::C;"),
        ("c.rs", "fn f() { super::a::f() }"),
    ]);
    let expected = "a -> b -> c -> a\n  a.rs names crate::b::B\n  b/inner.rs names crate::C\n  c.rs names super::a::f";
    assert_eq!(found, [expected]);
}

#[test]
fn every_kind_of_use_counts() {
    for b in [
        "use crate::a;",
        "use crate::{fmt, a::{self, A}};",
        "use crate::a::*;",
        "pub use super::A;",
        "use crate::Renamed;",
        "mod inner { use super::super::a::A; }",
        "fn f(_: Vec<crate::A>) {}",
        "fn f() { crate::a::f() }",
        r#"fn f() { println!("{}", [crate::a::f()]) }"#,
        "macro_rules! m { () => { use $crate::{fmt, a::A}; } }",
        r#"struct B(#[serde(with = "crate::a")] u8);"#,
        "#[cfg(not(test))] use crate::a;",
    ] {
        assert_eq!(cycles_with_b(b).len(), 1, "{b}");
    }
}

#[test]
fn tests_comments_and_other_names_do_not_count() {
    for b in [
        "#[cfg(test)] mod tests;",
        "#[cfg(test)] mod tests { use crate::a; }",
        "impl B { #[inline] #[cfg(test)] fn f(_: crate::A) {} }",
        "fn f() { #[cfg(test)] crate::a::f(); }",
        "/// See [`crate::A`].\nstruct B;",
        r#"fn f() { println!("crate::a") }"#,
        "mod a {} mod inner { use super::a; }",
        "use crate::{Own, fmt};",
    ] {
        assert_eq!(cycles_with_b(b), [""; 0], "{b}");
    }
}

#[test]
fn the_items_of_the_root_are_a_module_too() {
    let with_root = |root| cycles_of(&[("lib.rs", root), ("a.rs", "use crate::Own;")]);
    for root in ["mod a; struct Own(a::A);", "mod a; pub use a::A; struct Own(A);", "mod a; use a::Trait; struct Own;"]
    {
        assert!(with_root(root)[0].starts_with("a -> lib.rs -> a\n"), "{root}");
    }
    assert_eq!(with_root("mod a; pub use a::A; struct Own; fn f(a: u8) -> u8 { a }"), [""; 0]);
}

#[test]
#[should_panic(expected = "b.rs: a glob hides which modules are used")]
fn a_glob_of_the_root_is_refused() {
    cycles_with_b("use super::*;");
}
