//! Words the library's remedies as this command's flags.

use hbulk::{Command, Remedy, Setting, Terms, usual_words};

#[derive(Clone, Copy)]
pub enum Flags {
    Own,
    /// It has properties for some of them.
    ImportTsv,
    Phoenix,
}

impl Terms for Flags {
    fn setting(&self, setting: Setting, value: Option<&str>) -> Option<String> {
        let flag = match setting {
            Setting::Settings => "set".into(),
            Setting::Types => "type".into(),
            Setting::Variables => "var".into(),
            other => other.name().replace('_', "-"),
        };
        Some(match value {
            Some(mark) if matches!(setting, Setting::Quote | Setting::Separator) => format!("--{flag} '{mark}'"),
            Some(value) => format!("--{flag} {value}"),
            None => format!("--{flag}"),
        })
    }

    fn command(&self, command: Command, arguments: &[String]) -> Option<String> {
        let mut line = String::from(match command {
            Command::BuildMapper => "hbulk mapper build",
            Command::Copy => "hbulk copy",
            Command::Load => "hbulk load",
            Command::Scan => "hbulk scan",
            Command::Status => "hbulk status",
            Command::Verify => "hbulk verify",
        });
        for argument in arguments {
            line.push(' ');
            line.push_str(&shlex::try_quote(argument).ok()?);
        }
        Some(line)
    }

    fn remedy(&self, remedy: &Remedy) -> Option<String> {
        let words = match (self, remedy) {
            (Flags::Own, Remedy::SkipBadRecords) => "to skip such records, pass --max-errors N --rejects FILE",
            (Flags::ImportTsv, Remedy::SkipBadRecords) => {
                "to skip bad lines, pass -Dimporttsv.skip.bad.lines=true, and --rejects FILE to keep them"
            }
            (Flags::Phoenix, Remedy::SkipBadRecords) => "to skip bad lines, pass -g, and --rejects FILE to keep them",
            (Flags::ImportTsv | Flags::Phoenix, Remedy::PickDuplicate) => {
                "to keep one, pass -Dhbulk.duplicates=first or -Dhbulk.duplicates=last"
            }
            _ => return usual_words(remedy, self),
        };
        Some(words.into())
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::args::Cli;

    #[test]
    fn every_setting_is_a_flag_of_some_command() {
        let mut cli = Cli::command();
        cli.build();
        let arguments = cli.get_subcommands().flat_map(|command| command.get_arguments());
        let flags: Vec<String> = arguments.filter_map(|argument| Some(format!("--{}", argument.get_long()?))).collect();
        for setting in Setting::ALL {
            let flag = Flags::Own.setting(setting, None).unwrap();
            assert!(flags.contains(&flag), "{flag}");
        }
    }
}
