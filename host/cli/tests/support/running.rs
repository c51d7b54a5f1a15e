//! A run of `hbulk` that a test follows step by step, and interrupts.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use super::service::eventually;
use super::{Ran, Workdir};

pub struct Running {
    child: Child,
    lines: Receiver<String>,
    seen: Vec<String>,
}

impl Running {
    /// Its stdin stays open and silent.
    pub fn start(dir: &Workdir, line: &str) -> Running {
        let mut child = dir
            .command(line)
            .arg("--verbose")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (stderr, (sender, lines)) = (BufReader::new(child.stderr.take().unwrap()), mpsc::channel());
        thread::spawn(move || stderr.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Running { child, lines, seen: Vec::new() }
    }

    /// Waits for the next log line about this step of the handoff. False if the run ends first.
    pub fn reaches(&mut self, step: &str) -> bool {
        let wanted = format!("step: {step}");
        self.lines.iter().inspect(|line| self.seen.push(line.clone())).any(|line| line.contains(&wanted))
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
    }

    /// Waits until it has this thread, as it does once it handles signals and has begun its work.
    pub fn has_thread(&self, name: &str) {
        let is_named =
            |task: fs::DirEntry| fs::read_to_string(task.path().join("comm")).is_ok_and(|own| own.trim() == name);
        let tasks = format!("/proc/{}/task", self.child.id());
        eventually(|| fs::read_dir(&tasks).unwrap().flatten().any(is_named).then_some(()));
    }

    pub fn wait(mut self) -> Ran {
        let _stdin = self.child.stdin.take();
        let status = self.child.wait().unwrap().code();
        self.seen.extend(self.lines.iter());
        self.seen.retain(|line| !line.contains("hdfs_native"));
        Ran { status, stdout: String::new(), stderr: self.seen.join("\n") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
