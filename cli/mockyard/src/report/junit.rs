//! A test case for each attempt. Whatever else fails the run is a case too.

use std::time::Duration;

use itertools::Itertools;
use mockyard_spec::{
    report::Report,
    run::{Attempt, Verdict},
};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::phrases::{self, printable};

fn case(class: &str, name: &str, verdict: Verdict, details: &str) -> TestCase {
    let mut status = match verdict {
        Verdict::Pass => TestCaseStatus::success(),
        Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    // XML has no way to write these two.
    let legal = |text: &str| printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    status.set_message(legal(details.lines().next().unwrap_or_default())).set_description(legal(details));
    let mut case = TestCase::new(legal(name), status);
    case.set_classname(legal(class));
    case
}

pub fn render(report: &Report) -> String {
    let attempt = |attempt: &Attempt| {
        let name = format!("{} (trial {})", attempt.scenario, attempt.trial);
        let mut case = case(&attempt.scenario, &name, attempt.verdict, &phrases::shortfalls(attempt));
        case.set_time(Duration::from_millis(attempt.duration_ms));
        case
    };
    let findings = report.run.summary.iter().flat_map(|summary| &summary.findings);
    let stopped = findings.flat_map(|finding| [Some(phrases::finding(finding)), finding.diff.clone()]).flatten();
    let stopped =
        stopped.chain((report.missing > 0).then(|| format!("{} attempts were not made", report.missing))).join("\n");
    let compared = report.baseline.iter().map(|comparison| {
        let ((heading, lines), verdict) =
            (phrases::comparison(comparison), if comparison.regressed { Verdict::Fail } else { Verdict::Pass });
        case("run", "no regression", verdict, &[heading].iter().chain(&lines).join("\n"))
    });

    let mut suite = TestSuite::new(report.run_id.as_str());
    suite.add_test_cases(report.attempts.iter().map(attempt).chain(compared));
    suite.add_test_cases(report.gates.iter().map(|gate| case("run", &gate.name, gate.verdict, &gate.message)));
    suite.add_test_cases((!stopped.is_empty()).then(|| case("run", "every attempt is made", Verdict::Error, &stopped)));
    suite.add_properties((1..).zip(&report.pass_k).map(|(k, rate)| (format!("pass^{k}"), format!("{rate:.3}"))));
    let mut junit = quick_junit::Report::new("mockyard");
    junit.add_test_suite(suite);
    junit.to_string().expect("memory takes it")
}
