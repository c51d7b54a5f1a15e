//! Builds a mapper with its language's own tool.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail};
use bytesize::ByteSize;
use hbulk_fs::{Draft, Location};

use super::Language;
use super::files::{KIT, write_sdk};
use crate::exit::{Usage, say};

pub const OUTPUT: &str = "mapper.wasm";

const RUST_TARGET: &str = "wasm32-wasip2";
const COMPONENTIZE_PY: &str = "0.25.1";
const INSTALL_RUST: &str = "install Rust: curl --proto '=https' -sSf https://sh.rustup.rs | sh";
const INSTALL_PYTHON: &str = "install Python 3.10 or later with venv, such as by: sudo apt install python3-venv";
const INSTALL_NODE: &str = "install Node.js 20 or later with npm, such as by: sudo apt install nodejs npm";

pub fn build(dir: &Path) -> Result<()> {
    let no_source =
        || Usage(format!("{} has no Cargo.toml, mapper.py or mapper.js; `hbulk mapper new` writes one", dir.display()));
    let language = Language::of(dir).ok_or_else(no_source)?;
    let output = dir.join(OUTPUT);
    let dir = &dir.canonicalize()?;
    write_sdk(dir, language)?;
    // A build that fails leaves the last one in place.
    let draft = dir.join(KIT).join(OUTPUT);
    let sources = hbulk::mapper_sources::section(dir);
    match language {
        Language::Rust => build_rust(dir, &draft)?,
        Language::Python => build_python(dir, &draft)?,
        Language::Js => build_js(dir, &draft)?,
    }
    let recorded = fs::File::options().append(true).open(&draft).and_then(|mut module| module.write_all(&sources));
    recorded.with_context(|| format!("cannot write {}", output.display()))?;
    Draft::at(Location::on_disk(&draft)?, &Location::on_disk(&output)?).publish()?;
    say(format_args!("built {}, {}", output.display(), ByteSize(fs::metadata(&output)?.len())));
    Ok(())
}

/// The tool's stdout is returned, and its stderr is ours. `install` says how to get it.
fn run(command: &mut Command, install: &str) -> Result<String> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output =
        command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => anyhow!("{name} is needed, and is not on PATH; {install}"),
            _ => anyhow!("cannot run {name}: {error}"),
        })?;
    if !output.status.success() {
        bail!("{name} failed, as it says above");
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn build_rust(dir: &Path, output: &Path) -> Result<()> {
    let library = run(
        Command::new("rustc").args(["--print", "target-libdir", "--target", RUST_TARGET]).current_dir(dir),
        INSTALL_RUST,
    )?;
    if !Path::new(library.trim()).is_dir() {
        bail!("Rust's WebAssembly target is needed; install it: rustup target add {RUST_TARGET}");
    }
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--lib", "--target", RUST_TARGET, "--message-format=json-render-diagnostics"]);
    let messages = run(cargo.current_dir(dir), INSTALL_RUST)?;
    let messages = messages.lines().filter_map(|line| line.parse::<serde_json::Value>().ok());
    let files =
        messages.filter_map(|message| serde_json::from_value::<Vec<PathBuf>>(message["filenames"].clone()).ok());
    let built = files.flatten().rfind(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    fs::copy(built.context("cargo made no .wasm file; in Cargo.toml, [lib] needs crate-type = [\"cdylib\"]")?, output)?;
    Ok(())
}

fn build_python(dir: &Path, output: &Path) -> Result<()> {
    let kit = dir.join(KIT);
    let venv = dir.join(KIT).join("venv");
    let pip = || {
        if !venv.join("bin/pip").exists() {
            run(Command::new("python3").args(["-m", "venv"]).arg(&venv), INSTALL_PYTHON)?;
        }
        let mut pip = Command::new(venv.join("bin/python"));
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
        Ok::<_, anyhow::Error>(pip)
    };
    let is_right = |tool: &PathBuf| {
        Command::new(tool)
            .arg("--version")
            .output()
            .is_ok_and(|shown| shown.stdout.trim_ascii().ends_with(COMPONENTIZE_PY.as_bytes()))
    };
    let own_tool = venv.join("bin/componentize-py");
    let tool = ["componentize-py".into(), own_tool.clone()].into_iter().find(is_right);
    if tool.is_none() {
        say(format_args!("fetching componentize-py into {}", venv.display()));
        run(pip()?.args(["--force-reinstall", &format!("componentize-py=={COMPONENTIZE_PY}")]), INSTALL_PYTHON)?;
    }
    let mut paths = vec![dir.to_owned(), kit.join("guest/python")];
    if dir.join("requirements.txt").is_file() {
        paths.push(kit.join("packages"));
        run(
            pip()?.args(["--upgrade", "--requirement", "requirements.txt", "--target"]).arg(&paths[2]).current_dir(dir),
            INSTALL_PYTHON,
        )?;
    }
    let mut command = Command::new(tool.unwrap_or(own_tool));
    command
        .arg("--wit-path")
        .arg(kit.join("wit"))
        .args(["--world", "mapper", "componentize", "hbulk_component", "--output"])
        .arg(output);
    paths.iter().fold(&mut command, |command, path| command.arg("--python-path").arg(path));
    run(command.current_dir(dir), INSTALL_PYTHON).map(drop)
}

fn build_js(dir: &Path, output: &Path) -> Result<()> {
    let sdk = dir.join(KIT).join("guest/js");
    let wit = dir.join(KIT).join("wit/mapper.wit");
    let wanted = fs::read(sdk.join("package.json"))?;
    let installed = sdk.join("node_modules/.installed");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        say(format_args!("fetching componentize-js into {}", sdk.display()));
        run(
            Command::new("npm").args(["install", "--no-audit", "--no-fund", "--loglevel=error"]).current_dir(&sdk),
            INSTALL_NODE,
        )?;
        fs::write(installed, wanted)?;
    }
    run(Command::new("node").arg("build.mjs").args([dir, &wit, output]).current_dir(&sdk), INSTALL_NODE).map(drop)
}
