//! For a pull request or a job's summary. Users' and agents' text stays text.

use itertools::Itertools;
use mockyard_spec::{report::Report, words::markdown as escaped};

use super::phrases::{self, at_most, printable};

/// GitHub takes a job summary of up to 1 MiB.
const SHOWN: usize = 100;

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

fn list(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {}", escaped(&line))).join("\n")
}

pub fn render(report: &Report) -> String {
    let section = |title: &str, blocks: Vec<String>| {
        (!blocks.is_empty()).then(|| format!("## {title}\n\n{}", at_most(blocks, SHOWN).join("\n\n")))
    };
    let baseline = report.baseline.iter().map(phrases::comparison);
    let baseline = baseline.map(|(heading, lines)| format!("{}\n\n{}", escaped(&heading), list(at_most(lines, SHOWN))));
    let findings = report.findings.iter().map(|finding| {
        [fenced("text", &phrases::finding(finding))]
            .into_iter()
            .chain(finding.diff.iter().map(|diff| fenced("diff", diff)))
            .join("\n\n")
    });
    let troubles = phrases::troubles(report).into_iter().map(|(id, result, groups)| {
        let groups = groups.iter().map(|(label, text)| format!("{label}:\n\n{}", fenced("text", text)));
        format!("### {}: {}\n\n{}", escaped(id), phrases::standing(result), at_most(groups.collect(), 3).join("\n\n"))
    });
    let mismatches = at_most(phrases::mismatches(report), SHOWN);
    let blocks = [
        Some(format!("# Mockyard {}", escaped(&report.run_id))),
        Some(list(phrases::totals(report).into_iter().rev().chain(phrases::pass_k(report)))),
        section("Baseline", baseline.collect()),
        section("Findings", findings.collect()),
        section("Scenarios that did not pass", troubles.collect()),
        (!mismatches.is_empty()).then(|| {
            format!("## Where the mock differs from the recording\n\n{}", fenced("text", &mismatches.join("\n")))
        }),
    ];
    printable(&(blocks.into_iter().flatten().join("\n\n") + "\n"))
}
