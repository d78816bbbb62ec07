use itertools::Itertools;
use mockyard_spec::{
    report::Report,
    run::{AttemptDetail, Exchange, turn_of},
    words,
};
use serde_json::Value;

use super::phrases::{self, at_most, printable};

const SHOWN: usize = 30;

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}")).join("\n")
}

/// The totals come last, where a terminal leaves the eye.
pub fn render(report: &Report) -> String {
    let trouble = |(id, result, groups): (&str, _, Vec<phrases::Group>)| {
        let groups = groups.iter().map(|(label, text)| indented(&format!("{label}\n{}", indented(text))));
        format!("{id}: {}\n{}", phrases::standing(result), at_most(groups.collect(), 3).join("\n"))
    };
    let troubles: Vec<String> = phrases::troubles(report).into_iter().map(trouble).collect();
    let advice =
        (!troubles.is_empty()).then(|| "`mockyard report --attempt SCENARIO` shows a conversation.".to_owned());
    let section =
        |(heading, lines): (String, Vec<String>)| format!("{heading}\n{}", indented(&at_most(lines, SHOWN).join("\n")));
    let mismatches = Some(phrases::mismatches(report)).filter(|lines| !lines.is_empty());
    let findings = report
        .findings
        .iter()
        .map(|finding| [Some(phrases::finding(finding)), finding.diff.clone()].into_iter().flatten().join("\n"));
    let totals = phrases::pass_k(report).into_iter().chain(phrases::totals(report)).join("\n");
    let blocks = (at_most(troubles, SHOWN).into_iter().chain(advice))
        .chain(mismatches.map(|lines| section(("The mock differs from the recording:".to_owned(), lines))))
        .chain(at_most(findings.collect(), SHOWN))
        .chain(report.baseline.as_ref().map(phrases::comparison).map(section))
        .chain([format!("{totals} ({})", report.run_id)]);
    printable(&blocks.map(|block| block.trim_end().to_owned()).join("\n\n"))
}

pub fn transcript(AttemptDetail { attempt, transcript, journal }: &AttemptDetail) -> String {
    let entries = journal.parse();
    let entries =
        entries.as_array().into_iter().flatten().zip(1..).into_group_map_by(|(_, seq)| turn_of(transcript, *seq));
    let call = |(entry, seq): &(&Value, u64)| {
        let outcome = entry
            .get("error")
            .map_or_else(|| entry["result"].to_string(), |error| format!("error: {}", error["message"]));
        let tool = entry["tool"].as_str().unwrap_or_default();
        (
            format!("call {seq}"),
            format!("{tool} {}\n→ {}", words::clip(&entry["args"].to_string(), 400), words::clip(&outcome, 400)),
        )
    };
    let turn = |(exchange, number): (&Exchange, usize)| {
        let line = |label: &str, text: &dyn ToString| (label.to_owned(), text.to_string());
        let lines = (exchange.message.iter().map(|text| line("user", text)))
            .chain(exchange.files.iter().map(|name| line("file", name)))
            .chain(exchange.choice.iter().map(|choice| line("choice", choice)))
            .chain(exchange.input.iter().map(|input| line("input", input)))
            .chain(entries.get(&number).into_iter().flatten().map(call))
            .chain(exchange.replies.iter().map(|text| line("agent", text)))
            .chain(exchange.rendered.iter().map(|action| line("shows", &format!("{} {}", action.name, action.args))))
            .chain(exchange.output.iter().map(|output| line("output", output)))
            .chain(exchange.interrupt.iter().map(|interrupt| line("asks", interrupt)));
        format!(
            "Turn {number}\n{}\n",
            lines.map(|(label, text)| format!("  {label:8} {}", text.replace('\n', "\n           "))).join("\n")
        )
    };
    let verdict = format!(
        "{}, trial {}: {}\n{}",
        attempt.scenario,
        attempt.trial,
        attempt.verdict,
        indented(&phrases::shortfalls(attempt))
    );
    printable(transcript.iter().zip(1..).map(turn).chain([verdict]).join("\n").trim_end())
}
