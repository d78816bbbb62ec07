//! What a run must reach, and the exit code that says whether it did.

use std::process::ExitCode;

use mockyard_spec::{
    failure::Exit,
    report::Report,
    run::{Checked, Verdict},
};

use super::Options;

impl Options {
    pub(super) fn gates(&self, report: &Report) -> Vec<Checked> {
        let gate = |name: String, is_met: bool| {
            let (verdict, outcome) = if is_met { (Verdict::Pass, "met") } else { (Verdict::Fail, "not met") };
            Checked::new(&name, verdict, format!("`{name}` is {outcome}"))
        };
        let is_enough = |least: f64| report.pass_k.first().is_some_and(|rate| rate + 1e-9 >= least);
        let strict = report
            .calls
            .as_ref()
            .filter(|_| self.strict)
            .map(|calls| gate("--strict".to_owned(), calls.total > 0 && calls.matched == calls.total));
        self.min_pass
            .map(|least| gate(format!("--min-pass {least}"), is_enough(least)))
            .into_iter()
            .chain(strict)
            .collect()
    }

    pub fn exit_code(&self, report: &Report) -> ExitCode {
        let is_stopped = report.run.summary.as_ref().is_some_and(|summary| !summary.findings.is_empty());
        let verdict = match &report.baseline {
            _ if report.tally.error > 0 || report.missing > 0 || is_stopped => Verdict::Error,
            None if self.report.baseline.is_some() => Verdict::Error,
            Some(comparison) if comparison.regressed => Verdict::Fail,
            _ if report.tally.fail > 0 && self.min_pass.is_none() => Verdict::Fail,
            _ => report.gates.iter().map(|gate| gate.verdict).max().unwrap_or(Verdict::Pass),
        };
        match verdict {
            Verdict::Pass => ExitCode::SUCCESS,
            Verdict::Fail => Exit::FellShort.into(),
            Verdict::Error => Exit::NotMeasured.into(),
        }
    }
}
