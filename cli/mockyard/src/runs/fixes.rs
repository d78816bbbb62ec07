//! A fix that a harness proposes for itself, and the consent that it needs.

use std::fs;

use anyhow::Context;
use mockyard_runner::harness::Problem;
use mockyard_spec::{config::Config, failure::Failure, run::Finding};
use similar::TextDiff;

use super::pinned::Pinned;
use crate::output::{Output, is_interactive};

#[derive(clap::Args, Clone, Copy)]
pub struct Consent {
    /// Someone will read the output, as in chat: show a fix to the harness, and do not apply it under `approve_harness_edits`
    #[arg(long)]
    attended: bool,
}

impl Consent {
    /// To an edit of the harness. Someone who is there is always asked.
    pub fn is_given(self, reason: &str, diff: &str, config: &Config, output: &Output) -> bool {
        if output.can_ask(config) {
            return output.ask(&format!("{reason}\n\n{diff}\nApply this fix? [y/n]")).unwrap_or(false);
        }
        let can_ask_later = self.attended && is_interactive(config);
        config.approves_harness_edits() && !can_ask_later
    }
}

/// `None` if its fix was applied, and otherwise the finding for the report. Without `consent`, none is sought.
pub fn consider(
    problem: &Problem,
    pinned: &Pinned,
    consent: Option<Consent>,
    output: &Output,
) -> Result<Option<Finding>, Failure> {
    let (config, places, finding) = (&pinned.own.revision.config, &pinned.places, problem.finding());
    // The proposal comes from the agent's process, which must not get any other file written.
    let fix = problem
        .fix
        .as_ref()
        .filter(|fix| fix.path == places.harness || Some(&fix.path) == places.entry_wrapper.as_ref());
    let Some((fix, before)) = fix
        .and_then(|fix| Some((fix, fs::read_to_string(&fix.path).ok()?)))
        .filter(|(fix, before)| fix.text != *before)
    else {
        return Ok(Some(finding));
    };
    let name = fix.path.trim_prefix(&places.root).display();
    let diff = diff(&name.to_string(), &before, &fix.text);
    if !consent.is_some_and(|consent| consent.is_given(&problem.message, &diff, config, output)) {
        let otherwise = if config.approves_harness_edits() { "" } else { ", or set `approve_harness_edits: true`" };
        let hint = finding.hint.clone().unwrap_or_else(|| format!("apply this diff{otherwise}"));
        return Ok(Some(Finding { diff: Some(diff), ..finding.hint(hint) }));
    }
    fs::write(&fix.path, &fix.text).with_context(|| format!("cannot write {name}"))?;
    output.note(format_args!("Fixed {name}:\n{diff}"));
    Ok(None)
}

pub fn diff(name: &str, before: &str, after: &str) -> String {
    TextDiff::from_lines(before, after).unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
}
