//! Shows a run's progress on a terminal, and turns signals into a clean stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use hbulk::api::Request;
use hbulk::{Engine, Monitor, Progress, Stage};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use signal_hook::low_level::emulate_default_handler;

use crate::exit::say;

const TICK: Duration = Duration::from_millis(100);

/// How long a cancelled run may take to stop. It may be waiting for a server that does not answer.
const GRACE: Duration = Duration::from_secs(10);

/// Runs the request. The first SIGINT or SIGTERM cancels it, and a second ends the process at once.
pub fn watch<R: Request>(
    engine: &Engine,
    request: R,
    monitor: &Monitor,
    show: bool,
) -> Result<hbulk::Result<R::Reply>> {
    let signalled = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, monitor.cancel_switch())?;
        // The handler itself cancels, as the same Ctrl-C may end the program that feeds stdin and so cut the input.
        flag::register(signal, monitor.cancel_switch())?;
        flag::register_usize(signal, signalled.clone(), signal as usize)?;
    }
    let running = engine.start(request, monitor)?;
    let mut shown = None;
    let mut cancelled_at = None;
    loop {
        if let Some(outcome) = running.wait_for(TICK) {
            return Ok(outcome);
        }
        if let signal @ 1.. = signalled.load(Ordering::Relaxed)
            && cancelled_at.get_or_insert_with(Instant::now).elapsed() > GRACE
            && !is_publishing(monitor)
        {
            say(format_args!("the run did not stop within {GRACE:?}; `hbulk status` shows a load that it has left"));
            emulate_default_handler(signal as i32)?;
        }
        if let Some(progress) = monitor.progress().filter(|_| show) {
            shown.take_if(|(stage, _)| *stage != progress.stage);
            let (_, bar) = match &shown {
                Some(shown) => shown,
                None => shown.insert((progress.stage, bar_for(progress)?)),
            };
            bar.set_position(progress.done);
            bar.tick();
        }
    }
}

/// An export replaces its old files after its scan, and must not be cut off in that.
fn is_publishing(monitor: &Monitor) -> bool {
    monitor.report().stages.last().is_some_and(|last| last.stage == Stage::Scan)
}

/// It draws nothing unless stderr is a terminal.
fn bar_for(Progress { stage, total, .. }: Progress) -> Result<ProgressBar> {
    const BYTES: &str = "{binary_bytes}, {binary_bytes_per_sec}";
    let (title, amount) = match stage {
        Stage::Compile => ("compiling the mapper", "{elapsed}"),
        Stage::Map => ("reading", BYTES),
        Stage::Write => ("writing", "{human_pos} cells"),
        Stage::Copy => ("copying", BYTES),
        Stage::Check => ("checking", "{elapsed}"),
        Stage::Snapshot => ("taking a snapshot", "{elapsed}"),
        Stage::Put => ("sending", "{human_pos} cells"),
        Stage::Scan => ("scanning", "{human_pos} cells"),
        Stage::Verify => ("verifying", "{human_pos} cells"),
        Stage::Create => ("creating the table", "{elapsed}"),
        _ => ("loading", "{pos} of {len} files"),
    };
    let template = match total {
        0 => format!("{title} {{spinner}} {amount}"),
        _ => format!("{title} [{{bar:30}}] {{percent:>3}}%  {amount}, {{eta}} left"),
    };
    let style = ProgressStyle::with_template(&template)?.progress_chars("=> ");
    Ok(ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear))
}
