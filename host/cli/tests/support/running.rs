//! A run of `hbulk` that a test follows step by step, and interrupts.

use std::cell::RefCell;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::{fs, thread};

use rustix::pipe::{PIPE_BUF, PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, tee};

use super::service::eventually;
use super::{Ran, Workdir};

const STEP: &str = "step: ";

/// After each step that it logs, the run is held at its next log line. So no machine is too fast for a test.
pub struct Running {
    child: Child,
    writes: Receiver<String>,
    seen: String,
    /// Each permit lets the run pass one step. Without a sender it runs freely.
    permits: RefCell<Option<Sender<()>>>,
    is_held: bool,
}

impl Running {
    /// Its stdin stays open and silent.
    pub fn start(dir: &Workdir, line: &str) -> Running {
        // A packet pipe of one page holds one write, and blocks the next.
        let (log, stderr) = pipe_with(PipeFlags::DIRECT | PipeFlags::CLOEXEC).unwrap();
        fcntl_setpipe_size(&log, PIPE_BUF).unwrap();
        let mut command = dir.command(line);
        // With the calls to HDFS, the next log line comes before the next change.
        command.arg("-vv").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(stderr);
        let child = command.spawn().unwrap();
        let (sender, writes) = mpsc::channel();
        let (permits, permitted) = mpsc::channel();
        thread::spawn(move || relay(log, &sender, &permitted));
        Running { child, writes, seen: String::new(), permits: RefCell::new(Some(permits)), is_held: false }
    }

    /// Lets it run to the next time that it logs this step. False if the run ends first.
    pub fn reaches(&mut self, step: &str) -> bool {
        self.logs(&format!("{STEP}{step}"))
    }

    /// The same for any text. It is held there only if that is a step.
    pub fn logs(&mut self, text: &str) -> bool {
        loop {
            if std::mem::take(&mut self.is_held) {
                self.permits.borrow().as_ref().expect("it was released").send(()).unwrap();
            }
            let Ok(written) = self.writes.recv() else { return false };
            self.seen += &written;
            self.is_held = written.contains(STEP);
            if written.contains(text) {
                return true;
            }
        }
    }

    /// It is held at no further step.
    pub fn release(&self) {
        self.permits.take();
    }

    /// Also releases it.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self.release();
    }

    /// Whether it is alive, and has been stopped by a signal.
    pub fn is_frozen(&self) -> bool {
        fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap().contains("State:\tT")
    }

    /// Waits until it has this thread, as it does once it handles signals and has begun its work.
    pub fn has_thread(&self, name: &str) {
        let is_named =
            |task: fs::DirEntry| fs::read_to_string(task.path().join("comm")).is_ok_and(|own| own.trim() == name);
        let tasks = format!("/proc/{}/task", self.child.id());
        eventually(|| fs::read_dir(&tasks).unwrap().flatten().any(is_named).then_some(()));
    }

    pub fn wait(mut self) -> Ran {
        self.release();
        let _stdin = self.child.stdin.take();
        let status = self.child.wait().unwrap().code();
        self.seen.extend(self.writes.iter());
        let lines: Vec<_> = self.seen.lines().filter(|line| !line.contains("hdfs_native")).collect();
        Ran { status, stdout: String::new(), stderr: lines.join("\n") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Passes on each write to `log`. That of a step stays in the pipe until a permit comes.
fn relay(log: OwnedFd, writes: &Sender<String>, permits: &Receiver<()>) {
    let (mut copies, copy_end) = io::pipe().unwrap();
    let mut log = fs::File::from(log);
    let mut buffer = [0; PIPE_BUF];
    while tee(&log, &copy_end, PIPE_BUF, SpliceFlags::empty()).unwrap() > 0 {
        let length = copies.read(&mut buffer).unwrap();
        let written = String::from_utf8_lossy(&buffer[..length]).into_owned();
        let is_step = written.contains(STEP);
        if writes.send(written).is_ok() && is_step {
            let _ = permits.recv();
        }
        log.read_exact(&mut buffer[..length]).unwrap();
    }
}
