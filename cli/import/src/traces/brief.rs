//! The trace brief: what users ask for, and how the tools are used and fail.

use std::hash::Hash;

use itertools::Itertools;
use mockyard_runner::replay::Step;
use mockyard_spec::words;

use super::Conversation;

const SHOWN: usize = 15;

fn section<T: Eq + Hash + Ord + std::fmt::Display>(title: &str, items: impl Iterator<Item = T>, most: usize) -> String {
    let ranked =
        items.counts().into_iter().sorted_by(|one, other| other.1.cmp(&one.1).then_with(|| one.0.cmp(&other.0)));
    let lines =
        ranked.take(most).map(|(item, count)| format!("- {count} × {}\n", words::markdown(&item.to_string()))).join("");
    if lines.is_empty() { lines } else { format!("\n## {title}\n\n{lines}") }
}

pub fn brief(conversations: &[Conversation]) -> String {
    let exchanges: Vec<Vec<_>> = conversations.iter().map(|conversation| conversation.exchanges().collect()).collect();
    let calls = || exchanges.iter().flatten();
    let errors =
        calls().filter_map(|call| Some(format!("{}: {}", call.tool, words::clip(call.outcome.as_ref().err()?, 200))));
    let paths = exchanges
        .iter()
        .filter(|calls| !calls.is_empty())
        .map(|calls| calls.iter().map(|call| call.tool).dedup().join(" → "));
    let openings = conversations.iter().filter_map(|conversation| {
        conversation
            .steps
            .iter()
            .find_map(|step| if let Step::User(text) = step { Some(words::clip(text, 300)) } else { None })
    });
    [
        format!(
            "# Trace brief\n\n{}, with {}.\n",
            words::count(conversations.len(), "conversation"),
            words::count(calls().count(), "tool call")
        ),
        section("Tools", calls().map(|call| call.tool), usize::MAX),
        section("Errors", errors, 2 * SHOWN),
        section("Orders of calls", paths, SHOWN),
        section("How users begin", openings, SHOWN),
    ]
    .concat()
}
