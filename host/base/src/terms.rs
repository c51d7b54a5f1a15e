//! How a front words a remedy: with a flag, a keyword argument, or a field on a page.

use crate::remedy::{Command, Remedy, Setting, Term};

/// Each method gives `None` for what the front's users cannot do. Advice that needs it is then left out.
pub trait Terms {
    fn setting(&self, setting: Setting, value: Option<&str>) -> Option<String>;

    fn command(&self, command: Command, arguments: &[String]) -> Option<String>;

    /// A front overrides this for remedies that need another sentence.
    fn remedy(&self, remedy: &Remedy) -> Option<String> {
        usual_words(remedy, self)
    }
}

pub fn usual_words(remedy: &Remedy, terms: &(impl Terms + ?Sized)) -> Option<String> {
    Some(match remedy {
        Remedy::Advice(text) => text.clone(),
        Remedy::Use { before, term, after } => {
            let term = match term {
                Term::Setting(setting, value) => terms.setting(*setting, value.as_deref())?,
                Term::Command(command, arguments) => terms.command(*command, arguments)?,
            };
            format!("{before}{term}{after}")
        }
        Remedy::SkipBadRecords => {
            let max_errors = terms.setting(Setting::MaxErrors, Some("N"))?;
            let rejects = terms.setting(Setting::Rejects, Some("FILE"))?;
            format!("to skip such records, pass {max_errors}, and {rejects} to keep them")
        }
        Remedy::PickDuplicate => "to keep one, set duplicates = \"first\" or \"last\" in [map]".into(),
        Remedy::Allow(risk) => {
            let allow = terms.setting(Setting::Allow, Some(&risk.to_string()))?;
            format!("to go on all the same, pass {allow}")
        }
    })
}

/// The names of the library's fields and methods.
pub struct RustTerms;

impl Terms for RustTerms {
    fn setting(&self, setting: Setting, value: Option<&str>) -> Option<String> {
        Some(match value {
            Some(value) => format!("{} = {value}", setting.name()),
            None => setting.name().into(),
        })
    }

    fn command(&self, command: Command, arguments: &[String]) -> Option<String> {
        let method = match command {
            Command::BuildMapper => return None,
            Command::Load => "load",
            Command::Scan => "scan",
            Command::Copy => "copy",
            Command::Status => "unfinished",
            Command::Verify => "verify",
        };
        Some(format!("Engine::{method}({})", arguments.join(", ")))
    }
}
