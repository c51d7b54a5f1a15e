//! A run's progress as lines for a log: one as each stage begins, and a heartbeat while it lasts.

use std::time::Duration;

use bytesize::ByteSize;
use hbulk::{Progress, Stage};
use indicatif::HumanCount;

use crate::stage::{Unit, doing, unit_of};
use crate::summary::counted;

/// A long run beats less often, so that its log stays short.
const BEAT: Duration = Duration::from_secs(10);
const SLOW_BEAT: Duration = Duration::from_secs(60);
const SLOW_AFTER: Duration = Duration::from_secs(300);

/// Times count from the start of the run.
#[derive(Default)]
pub struct Journal {
    stages_told: usize,
    stage_start: Duration,
    last_line: Duration,
}

impl Journal {
    /// The lines for the stages that are new among `begun`.
    pub fn stages(&mut self, now: Duration, begun: &[Progress]) -> Vec<String> {
        let new = &begun[std::mem::replace(&mut self.stages_told, begun.len())..];
        if !new.is_empty() {
            self.stage_start = now;
            self.last_line = now;
        }
        let line = |&Progress { stage, total, .. }: &Progress| match amount(stage, total).filter(|_| total > 0) {
            Some(amount) => format!("{} {amount}", doing(stage)),
            None => doing(stage).into(),
        };
        new.iter().map(line).collect()
    }

    pub fn is_beat_due(&self, now: Duration) -> bool {
        now - self.last_line >= if now < SLOW_AFTER { BEAT } else { SLOW_BEAT }
    }

    /// `records` have been read so far.
    pub fn beat(&mut self, now: Duration, progress: Option<Progress>, records: u64) -> String {
        self.last_line = now;
        let Some(Progress { stage, done, total }) = progress else {
            return format!("still working after {} s, on the list of files or with the cluster", now.as_secs());
        };
        let mut line = format!("still {} after {} s", doing(stage), (now - self.stage_start).as_secs());
        match (amount(stage, done), amount(stage, total)) {
            (Some(part), Some(whole)) if total > 0 => {
                line += &format!(": {}%, {part} of {whole}", u128::from(done.min(total)) * 100 / u128::from(total));
            }
            (Some(part), _) if done > 0 => line += &format!(": {part}"),
            _ => {}
        }
        if stage == Stage::Map {
            line += &format!(", {} records", HumanCount(records));
        }
        line
    }
}

fn amount(stage: Stage, count: u64) -> Option<String> {
    Some(match unit_of(stage)? {
        Unit::Bytes => ByteSize(count).to_string(),
        Unit::Cells => counted(count, "cell"),
        Unit::Files => counted(count, "file"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stage_is_told_once_and_a_long_one_beats() {
        let at = Duration::from_secs;
        let [map, create] =
            [(Stage::Map, 4096), (Stage::Create, 0)].map(|(stage, total)| Progress { stage, done: 0, total });
        let mut journal = Journal::default();
        assert_eq!(journal.stages(at(2), &[map]), ["reading 4.0 KiB"]);
        assert!(journal.stages(at(11), &[map]).is_empty());
        assert_eq!([11, 12].map(|now| journal.is_beat_due(at(now))), [false, true]);
        let beat = journal.beat(at(300), Some(Progress { done: 1024, ..map }), 1500);
        assert_eq!(beat, "still reading after 298 s: 25%, 1.0 KiB of 4.0 KiB, 1,500 records");
        assert_eq!([359, 360].map(|now| journal.is_beat_due(at(now))), [false, true]);
        assert_eq!(journal.stages(at(360), &[map, create]), ["creating the table"]);
        assert_eq!(journal.beat(at(420), Some(create), 0), "still creating the table after 60 s");
    }
}
