//! The sentences that every form of the report shares.

use itertools::Itertools;
use mockyard_spec::{
    report::{Change, Comparison, Report, ScenarioResult},
    run::{Attempt, Checked, Finding, Usage},
    words,
};

/// An agent's text must not steer the terminal that shows it.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n' && letter != '\t', "\u{fffd}")
}

/// A heading, then its differences.
pub fn shortfall(checked: &Checked) -> Vec<String> {
    let place = [checked.turn.map(|turn| format!("turn {turn}")), checked.seq.map(|seq| format!("call {seq}"))];
    let place = place.into_iter().flatten().filter(|_| checked.differences.is_empty()).join(", ");
    let name = if place.is_empty() { checked.name.clone() } else { format!("{} ({place})", checked.name) };
    let details = checked.differences.iter().map(|difference| format!("  {difference}"));
    [format!("{name}: {}", checked.message.replace('\n', "\n  "))].into_iter().chain(details).collect()
}

pub fn shortfalls(attempt: &Attempt) -> String {
    attempt.shortfalls().flat_map(shortfall).join("\n")
}

/// The trials that went the same way, and what went wrong in them.
pub type Group = (String, String);

/// Each scenario that did not always pass, with its trials grouped by what went wrong.
pub fn troubles(report: &Report) -> Vec<(&str, &ScenarioResult, Vec<Group>)> {
    let scenarios = report.attempts.chunk_by(|left, right| left.scenario == right.scenario);
    let troubled = scenarios.filter_map(|attempts| {
        let mut groups: Vec<((_, String), Vec<u64>)> = Vec::new();
        for attempt in attempts.iter().filter(|attempt| attempt.shortfalls().next().is_some()) {
            let key = (attempt.verdict, shortfalls(attempt));
            match groups.iter_mut().find(|(known, _)| *known == key) {
                Some((_, trials)) => trials.push(attempt.trial),
                None => groups.push((key, vec![attempt.trial])),
            }
        }
        let label = |((verdict, text), trials): ((_, String), Vec<u64>)| {
            (format!("{verdict}, trial{} {}", if trials.len() == 1 { "" } else { "s" }, trials.iter().join(", ")), text)
        };
        let (id, result) = report.scenarios.get_key_value(&attempts[0].scenario).filter(|_| !groups.is_empty())?;
        Some((id.as_str(), result, groups.into_iter().map(label).collect()))
    });
    troubled.collect()
}

pub fn standing(result: &ScenarioResult) -> String {
    let errors = (result.tally.error > 0).then(|| format!(", {} not measured", result.tally.error));
    let flaky = if result.flaky { ", flaky" } else { "" };
    format!("{} of {} passed{}{flaky}", result.tally.pass, result.tally.measured(), errors.unwrap_or_default())
}

/// Where a replay's mock answered otherwise.
pub fn mismatches(report: &Report) -> Vec<String> {
    let of_attempt = |attempt: &Attempt| -> Vec<String> {
        let differences = attempt.calls.iter().flat_map(|calls| &calls.differences);
        differences.map(|difference| format!("{}:{}  {difference}", attempt.scenario, attempt.trial)).collect()
    };
    report.attempts.iter().flat_map(of_attempt).collect()
}

pub fn finding(finding: &Finding) -> String {
    let hint = finding.hint.iter().map(|hint| format!("hint: {hint}"));
    [format!("{}: {}", finding.kind, finding.message)].into_iter().chain(hint).join("\n").replace('\n', "\n  ")
}

/// The first four, and the last.
pub fn pass_k(report: &Report) -> Vec<String> {
    let rows =
        (1..).zip(report.pass_k.iter().zip(&report.intervals)).filter(|(k, _)| *k <= 4 || *k == report.pass_k.len());
    rows.map(|(k, (rate, interval))| {
        let left_out = (interval.left_out > 0).then(|| format!(", {} left out", interval.left_out));
        let scenarios = words::count(interval.scenarios as usize, "scenario");
        format!(
            "pass^{k} = {rate:.3}  (95%: {:.3} to {:.3}; {scenarios}{})",
            interval.low,
            interval.high,
            left_out.unwrap_or_default()
        )
    })
    .collect()
}

pub fn totals(report: &Report) -> Vec<String> {
    let missing = (report.missing > 0).then(|| format!(", {} not made", report.missing));
    let flaky = report.scenarios.values().filter(|result| result.flaky).count();
    let flaky = (flaky > 0).then(|| format!("; {}", words::count(flaky, "flaky scenario")));
    let used = |Usage { role, model, calls, input_tokens, output_tokens }: &Usage| {
        format!(
            "Tokens, {role} ({model}): {input_tokens} in, {output_tokens} out, in {}",
            words::count(*calls as usize, "call")
        )
    };
    let calls = report
        .calls
        .iter()
        .map(|calls| format!("{} of {} tool results match the recording", calls.matched, calls.total));
    let stale =
        (!report.stale.is_empty()).then(|| format!("Stale: {} changed since this run", words::all_of(&report.stale)));
    let tally = format!("{}{}{}", report.tally, missing.unwrap_or_default(), flaky.unwrap_or_default());
    report
        .usage
        .iter()
        .map(used)
        .chain(calls)
        .chain(stale)
        .chain(report.gates.iter().map(|gate| gate.message.clone()))
        .chain([tally])
        .collect()
}

/// A heading, then the scenarios that changed.
pub fn comparison(comparison: &Comparison) -> (String, Vec<String>) {
    let Comparison { run_id, before, after, p_value, .. } = comparison;
    let judgement = match comparison.regressed {
        true => "a regression",
        false if after < before => "within noise",
        false => "no regression",
    };
    let scenarios = words::count(comparison.scenarios as usize, "shared scenario");
    let change = |Change { scenario, before, after, regressed, .. }: &Change| {
        let mark = if *regressed { ", regressed" } else { "" };
        format!("{scenario}: {}/{} to {}/{}{mark}", before.pass, before.measured(), after.pass, after.measured())
    };
    let stale = (!comparison.stale.is_empty())
        .then(|| format!("The baseline is stale: {} changed", words::all_of(&comparison.stale)));
    let left_out = (comparison.left_out > 0)
        .then(|| format!("This run did not measure {} of the baseline's scenarios", comparison.left_out));
    let p_value = if *p_value < 0.001 { "< 0.001".to_owned() } else { format!("= {p_value:.3}") };
    let heading = format!(
        "Against {run_id}: {judgement}. pass^1 went from {before:.3} to {after:.3} on {scenarios} (p {p_value})"
    );
    (heading, left_out.into_iter().chain(stale).chain(comparison.changes.iter().map(change)).collect())
}

/// The first `most`, and a line that counts the rest.
pub fn at_most(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most + 1 {
        let rest = lines.split_off(most).len();
        lines.push(format!("… and {rest} more, which the JSON report has"));
    }
    lines
}
