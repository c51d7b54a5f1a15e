//! Shows a run's progress, and turns signals into a clean stop.

use std::io::{self, IsTerminal};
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
use crate::journal::Journal;
use crate::stage::{Unit, doing, unit_of};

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
    let mut display = show.then(Display::new);
    let mut cancelled_at = None;
    loop {
        let outcome = running.wait_for(TICK);
        if let Some(display) = &mut display {
            display.update(monitor)?;
        }
        if let Some(outcome) = outcome {
            return Ok(outcome);
        }
        if let signal @ 1.. = signalled.load(Ordering::Relaxed)
            && cancelled_at.get_or_insert_with(Instant::now).elapsed() > GRACE
            && !is_publishing(monitor)
        {
            say(format_args!("the run did not stop within {GRACE:?}; `hbulk status` shows a load that it has left"));
            emulate_default_handler(signal as i32)?;
        }
    }
}

enum Display {
    Bar(Option<(Stage, ProgressBar)>),
    /// With the start of the run.
    Lines(Journal, Instant),
}

impl Display {
    fn new() -> Display {
        if io::stderr().is_terminal() { Display::Bar(None) } else { Display::Lines(Journal::default(), Instant::now()) }
    }

    fn update(&mut self, monitor: &Monitor) -> Result<()> {
        match self {
            Display::Bar(shown) => {
                let Some(progress) = monitor.progress() else { return Ok(()) };
                shown.take_if(|(stage, _)| *stage != progress.stage);
                let (_, bar) = match shown {
                    Some(shown) => shown,
                    None => shown.insert((progress.stage, bar_for(progress)?)),
                };
                bar.set_position(progress.done);
                bar.tick();
            }
            Display::Lines(journal, start) => {
                let now = start.elapsed();
                let mut lines = journal.stages(now, &monitor.stages_begun());
                if journal.is_beat_due(now) {
                    lines.push(journal.beat(now, monitor.progress(), monitor.report().records));
                }
                for line in lines {
                    say(format_args!("{:.0} {line}", jiff::Timestamp::now()));
                }
            }
        }
        Ok(())
    }
}

/// An export replaces its old files after its scan, and must not be cut off in that.
fn is_publishing(monitor: &Monitor) -> bool {
    monitor.report().stages.last().is_some_and(|last| last.stage == Stage::Scan)
}

fn bar_for(Progress { stage, total, .. }: Progress) -> Result<ProgressBar> {
    let title = doing(stage);
    let amount = match unit_of(stage) {
        Some(Unit::Bytes) => "{binary_bytes}, {binary_bytes_per_sec}",
        Some(Unit::Cells) => "{human_pos} cells",
        Some(Unit::Files) if total > 0 => "{pos} of {len} files",
        _ => "{elapsed}",
    };
    let template = match total {
        0 => format!("{title} {{spinner}} {amount}"),
        _ => format!("{title} [{{bar:30}}] {{percent:>3}}%  {amount}, {{eta}} left"),
    };
    let style = ProgressStyle::with_template(&template)?.progress_chars("=> ");
    Ok(ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear))
}
