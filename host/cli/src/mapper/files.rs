//! The templates and the SDKs. They are part of the binary, as the SDKs are on no registry.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Language;

/// Within a mapper's directory. It holds the SDK and the tools, and can be made again.
pub const KIT: &str = ".hbulk";

type Files = &'static [(&'static str, &'static str)];

macro_rules! from_repository {
    ($dir:literal: $($name:literal)*) => {
        &[$((concat!($dir, $name), include_str!(concat!("../../../../", $dir, $name)))),*]
    };
}

const WIT: Files = from_repository!("wit/": "mapper.wit");
const WIRE: Files = from_repository!("wit/src/": "batch.rs" "bytes.rs" "lib.rs" "run.rs" "varint.rs");
const RUST: Files = from_repository!("guest/sdk/src/":
    "component.rs" "java.rs" "learn.rs" "lib.rs" "mapper.rs" "order.rs" "output.rs" "record.rs" "reject.rs" "session.rs"
    "setup.rs" "sort.rs" "trial.rs" "value.rs");
/// The repository's own take their settings from its workspace.
const RUST_MANIFESTS: Files = &[
    ("wit/Cargo.toml", include_str!("../../templates/rust/wire.toml")),
    ("guest/sdk/Cargo.toml", include_str!("../../templates/rust/sdk.toml")),
];
const PYTHON: Files = from_repository!("guest/python/": "hbulk_component.py" "hbulk_sdk/__init__.py" "hbulk_sdk/errors.py"
    "hbulk_sdk/java.py" "hbulk_sdk/output.py" "hbulk_sdk/record.py" "hbulk_sdk/session.py");
const JS: Files = from_repository!("guest/js/":
    "build.mjs" "component.js" "errors.js" "hex.js" "index.js" "java.js" "output.js" "package.json" "random.js" "record.js");

const COMMON_TEMPLATE: Files = &[
    (".gitignore", include_str!("../../templates/gitignore")),
    ("expected.tsv", include_str!("../../templates/expected.tsv")),
    ("job.toml", include_str!("../../templates/job.toml")),
    ("sample.csv", include_str!("../../templates/sample.csv")),
];

/// Gives the name of the file that the author edits.
pub fn write_template(dir: &Path, language: Language) -> Result<&'static str> {
    let own: Files = match language {
        Language::Rust => &[
            ("src/lib.rs", include_str!("../../templates/rust/lib.rs")),
            ("Cargo.toml", include_str!("../../templates/rust/Cargo.toml.in")),
        ],
        Language::Python => &[("mapper.py", include_str!("../../templates/python/mapper.py"))],
        Language::Js => &[("mapper.js", include_str!("../../templates/js/mapper.js"))],
    };
    write(dir, &[COMMON_TEMPLATE, own]).map(|()| own[0].0)
}

pub fn write_sdk(dir: &Path, language: Language) -> Result<()> {
    let parts: &[Files] = match language {
        Language::Rust => &[WIT, WIRE, RUST, RUST_MANIFESTS],
        Language::Python => &[WIT, PYTHON],
        Language::Js => &[WIT, JS],
    };
    write(&dir.join(KIT), parts)
}

/// A file that is as it should be keeps its time, so that nothing is built again for it.
fn write(dir: &Path, parts: &[Files]) -> Result<()> {
    for (name, content) in parts.concat() {
        let path = dir.join(name);
        if fs::read_to_string(&path).ok().as_deref() != Some(content) {
            let written = fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| fs::write(&path, content));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(())
}
