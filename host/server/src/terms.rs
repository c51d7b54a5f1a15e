//! Words the library's remedies for a tenant, who has a request and no command line.

use hbulk::{Command, Remedy, Risk, Setting, Terms, usual_words};

pub struct RequestFields;

impl Terms for RequestFields {
    fn setting(&self, setting: Setting, value: Option<&str>) -> Option<String> {
        match (setting, value) {
            (Setting::MaxErrors, None) => Some("max_errors".into()),
            (Setting::Variables, Some(value)) => Some(format!("{value} among the variables")),
            _ => None,
        }
    }

    /// The service resumes a load itself. A mapper is built on the tenant's own machine.
    fn command(&self, command: Command, _: &[String]) -> Option<String> {
        (command == Command::BuildMapper).then(|| "hbulk mapper build DIR".into())
    }

    fn remedy(&self, remedy: &Remedy) -> Option<String> {
        match remedy {
            Remedy::SkipBadRecords => {
                Some("to skip such records, allow some (max_errors); they are kept for you to download".into())
            }
            // A table's other guards are the operator's.
            Remedy::Allow(risk @ (Risk::Replicated | Risk::TimeUnit | Risk::Empty | Risk::Shrink)) => {
                Some(format!("to go on all the same, add \"allow\": [\"{risk}\"] to the request"))
            }
            other => usual_words(other, self),
        }
    }
}

#[cfg(test)]
mod tests {
    use hbulk::Error;

    use super::*;

    #[test]
    fn a_tenant_is_told_only_what_a_request_can_do() {
        let error = Error::job("refused")
            .quote("a record that says: or run: hbulk load x")
            .advise("pass {}", Setting::Staging.to("DIR"))
            .advise("or run: {}", Command::Load.with(&["hdfs:///tmp/load"]))
            .remedy(Remedy::Allow(Risk::Phoenix))
            .remedy(Remedy::Allow(Risk::TimeUnit));
        let lines = [
            "refused",
            "  | a record that says: or run: hbulk load x",
            "  = to go on all the same, add \"allow\": [\"time-unit\"] to the request",
        ];
        assert_eq!(error.worded(&RequestFields), lines.join("\n"));
    }
}
