//! The actions of a write, and which of them a round of calls did not get done.

use std::collections::HashSet;

use crate::connection::Call;
use crate::error::Reaction;
use crate::row_mutation::Part;
use crate::{Error, Exception, Region, proto};

#[derive(Clone, Copy)]
pub(crate) struct Action<'a> {
    pub row: &'a [u8],
    pub part: &'a Part,
}

/// An action, and the region that should take it.
pub(crate) type Routed<'a, 'r> = (&'r Region, Action<'a>);

/// What a round did not get done.
#[derive(Default)]
pub(crate) struct Failures<'a> {
    pub actions: Vec<Action<'a>>,
    /// The error that a retry is least likely to cure, and its row.
    pub worst: Option<(&'a [u8], Error)>,
    /// The start keys of the regions that must be looked up again.
    pub stale: HashSet<Vec<u8>>,
    pub is_throttled: bool,
}

/// A failing log or a row lock that is held too long comes as a bare `IOException`. Writing again is harmless.
pub(crate) fn may_pass(error: &Error) -> bool {
    error.is_transient() || error.is_exception("IOException")
}

impl<'a> Failures<'a> {
    pub fn add(&mut self, actions: impl IntoIterator<Item = Action<'a>>, error: Error) {
        let before = self.actions.len();
        self.actions.extend(actions);
        self.is_throttled |= error.quota_wait().is_some();
        self.note(self.actions.get(before).map(|first| (first.row, error)));
    }

    pub fn add_routed(&mut self, routed: &[Routed<'a, '_>], error: Error) {
        if error.reaction() != Reaction::BackOff {
            let by_region = routed.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
            self.stale.extend(by_region.map(|group| group[0].0.start.clone()));
        }
        self.add(routed.iter().map(|(_, action)| *action), error);
    }

    pub fn add_region(
        &mut self,
        call: Call,
        group: &[Routed<'a, '_>],
        outcome: proto::RegionOutcome,
    ) -> Result<(), Error> {
        let threw = |pair: proto::Pair| {
            call.threw(Exception::new(&String::from_utf8_lossy(&pair.key), &String::from_utf8_lossy(&pair.value)))
        };
        if let Some(exception) = outcome.exception {
            self.add_routed(group, threw(exception));
            return Ok(());
        }
        let mut unanswered: Vec<_> = group.iter().copied().map(Some).collect();
        let mut failed = Vec::new();
        for result in outcome.actions {
            let action = result.index.and_then(|index| unanswered.get_mut(index as usize)?.take());
            let action =
                action.ok_or_else(|| call.malformed("it answers an action twice, or one that was not sent"))?;
            failed.extend(result.exception.map(|exception| (result.index, action, exception)));
        }
        if unanswered.iter().any(Option::is_some) {
            return Err(call.malformed("it does not answer for each action"));
        }
        failed.sort_by_key(|(index, ..)| *index);
        failed.into_iter().for_each(|(_, action, exception)| self.add_routed(&[action], threw(exception)));
        Ok(())
    }

    pub fn merge(&mut self, other: Failures<'a>) {
        self.actions.extend(other.actions);
        self.stale.extend(other.stale);
        self.note(other.worst);
    }

    fn note(&mut self, failure: Option<(&'a [u8], Error)>) {
        let rank = |failure: &Option<(_, Error)>| {
            failure.as_ref().map(|(_, error)| (!may_pass(error), error.reaction() == Reaction::LookUpAgain))
        };
        if rank(&failure) > rank(&self.worst) {
            self.worst = failure;
        }
    }
}
