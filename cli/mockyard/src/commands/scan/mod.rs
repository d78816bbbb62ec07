mod map;
mod place;
mod readers;

use std::{path::PathBuf, process::ExitCode};

use mockyard_authoring::{
    merge::{Change, How, merge},
    scanned::{Contract, Scan, Scanned},
    yaml,
};
use mockyard_spec::{
    config::Config,
    diagnostic::Diagnostic,
    failure::{Exit, Failure},
    files,
    read::Source,
    words,
};
use serde_json::{Value, json};

use self::place::Place;
use super::drift::{self, Uses};
use crate::{output::Output, runs::fixes};

#[derive(clap::Args)]
pub struct Options {
    /// The repository, or the agent's folder or file in it [default: the project, or this directory]
    path: Option<PathBuf>,
    /// The agent, if there are several: FILE or MODULE, perhaps with :NAME
    #[arg(long, value_name = "FILE[:NAME]")]
    entry: Option<String>,
    /// Write nothing, and exit 1 if the code and the config have drifted apart
    #[arg(long)]
    check: bool,
    /// Write nothing, and list every tool that is defined
    #[arg(long, conflicts_with_all = ["check", "entry"])]
    list: bool,
    /// Replace a harness that has been edited, without asking
    #[arg(long, short, conflicts_with_all = ["check", "list"])]
    yes: bool,
    #[command(flatten)]
    consent: fixes::Consent,
}

pub async fn run(options: Options, output: &mut Output) -> Result<ExitCode, Failure> {
    if options.list {
        return map::list(&options.path.unwrap_or_else(|| ".".into()), output);
    }
    let place = Place::find(options.path.as_deref(), output)?;
    output.enter(&place.folder);
    let mut before = Scanned::read(&place.folder)?;
    if options.check && before.config_text.is_none() {
        return Err(Failure::usage("there is no config to check").hint("`mockyard scan` writes one"));
    }
    let entry = options.entry.clone().or(place.entry.clone());
    let mut scan = readers::read(&place, entry.as_deref(), &before.config)?;
    scan.harness_name.map(|name| before.read_harness(name)).transpose()?;
    if !scan.has_agent() && !scan.is_partial && (entry.is_some() || scan.config["tools"] == json!({})) {
        place.show(&scan.findings, output);
        return Err(no_agent(entry.as_deref(), &scan));
    }

    let uses = Uses::read(&place.folder).await;
    let (mut config, mut changes) =
        merge(&before.contract.config, &scan.config, &before.config, &|tool| uses.has_tool(tool));
    changes.extend(settle(&mut config, &scan));
    let harness_has_drifted =
        before.contract.harness.is_some() && scan.harness.is_some() && scan.harness != before.contract.harness;
    if scan.is_partial
        && before.config_text.is_some()
        && (harness_has_drifted || changes.iter().any(|change| change.change != How::Added))
    {
        place.show(&scan.findings, output);
        output.note("The agent needs a file that was skipped, so the config was left as it is.");
        output.result(&json!({ "ok": false, "written": [], "findings": scan.findings }), "");
        return Ok(Exit::FellShort.into());
    }
    if options.check {
        place.show(&scan.findings, output);
        return Ok(report_drift(&changes, harness_has_drifted, &uses, &scan.findings, output));
    }
    ask_about_rewrites(&mut scan, &mut config, &before.settings, output);
    scan.findings.extend(changes.iter().filter_map(|change| finding(change, &before, &place)));

    if scan.findings.is_empty() && config["tools"].as_object().is_none_or(|tools| tools.is_empty()) {
        let help = "name the agent's functions under `tools` and scan again, or use `mockyard import`";
        scan.findings.push(
            Diagnostic::error(&place.shown_root(), "no tool was found, so nothing is mocked").help(help).warning(),
        );
    }

    let mut written = Vec::new();
    if config != before.config || before.config.get("scanned_at").is_none() {
        before.write_config(&config_text(&before, &place, config)?)?;
        written.push(files::CONFIG);
    }
    let harness = match scan.harness.take() {
        Some(text) => place_harness(text, &before, &options, &mut written, &mut scan.findings, output)?,
        None if scan.harness_name.is_none() => None,
        None => {
            let Failure { error, .. } = no_agent(entry.as_deref(), &scan);
            scan.findings
                .push(Diagnostic::error(&place.shown_root(), error.message).help(error.hint.unwrap_or_default()));
            before.contract.harness.clone()
        }
    };
    before.write_contract(&Contract::new(
        drift::remembered(scan.config.take(), &before.contract.config, &changes),
        harness,
    ))?;
    output.keep_gitignore(&place.folder.project)?;
    place.show(&scan.findings, output);
    map::show(&place.folder, &scan, &written, &changes, output).await?;
    scan.next_step.iter().for_each(|step| output.note(step));
    if scan.findings.iter().any(Diagnostic::is_error) {
        return Ok(Exit::FellShort.into());
    }
    if !files::SCENARIOS.iter().any(|name| place.folder.path().join(name).exists()) {
        output.note(format_args!(
            "\nNext, run `mockyard generate`, or put a scenario in scenarios.yaml there, and try `mockyard run`:\n  - {}",
            scan.first_scenario
        ));
    }
    Ok(ExitCode::SUCCESS)
}

fn no_agent(entry: Option<&str>, scan: &Scan) -> Failure {
    let place = entry.map_or_else(|| words::count(scan.files, scan.file_kind), |entry| format!("`{entry}`"));
    Failure::usage(format!("no agent that a harness could drive was found in {place}")).hint(
        "name its object, or a function that takes the user's message, with `--entry FILE:NAME`; \
        or write the harness by hand (docs/harness.md, or docs/node.md); for an endpoint or a command, start with `mockyard init` (docs/other-agents.md)",
    )
}

/// Takes out what the merged config must not hold.
fn settle(config: &mut Value, scan: &Scan) -> Vec<Change> {
    let allowed = config["egress"]["allow_hosts"].as_array().cloned().unwrap_or_default();
    if let Some(Value::Array(blocked)) = config.pointer_mut("/egress/block_hosts") {
        blocked.retain(|host| !allowed.contains(host));
    }
    let Some(Value::Object(detectors)) = config.get_mut("closed_class_detectors") else { return Vec::new() };
    let refused = scan.refused_detectors.iter().filter(|name| detectors.shift_remove(*name).is_some());
    refused
        .map(|name| Change { path: vec!["closed_class_detectors".to_owned(), name.clone()], change: How::Removed })
        .collect()
}

fn ask_about_rewrites(scan: &mut Scan, config: &mut Value, settings: &Config, output: &Output) {
    for (tool, finding) in std::mem::take(&mut scan.unmockable) {
        let mode = &mut config["tools"][&tool]["mode"];
        if mode.as_str().is_some_and(|mode| mode != "mock") {
            continue;
        }
        let question = format!("{}: {}.\nLet it run for real in tests? [y/n]", finding.file, finding.message);
        match output.can_ask(settings) && output.ask(&question) == Some(true) {
            true => *mode = "real".into(),
            false => scan.findings.push(finding),
        }
    }
}

fn config_text(before: &Scanned, place: &Place, mut config: Value) -> Result<String, Failure> {
    let now = json!(format!("{:.0}", jiff::Timestamp::now()));
    let entries = config.as_object_mut().expect("a merge gives a mapping");
    if before.config_text.is_none() {
        entries.shift_insert(0, "workspace".to_owned(), place.name().into());
        entries.shift_insert(0, "project".to_owned(), place.name().into());
    }
    entries.insert("scanned_at".to_owned(), now);
    yaml::rewrite(before.config_text.as_deref().unwrap_or(Scanned::CONFIG_HEAD), &config).ok_or_else(|| {
        Failure::usage(yaml::CANNOT_REWRITE)
            .hint("write its top level as a block, and spell out the anchors and merge keys where `mockyard scan --check` shows drift")
    })
}

/// Returns the generated text that the harness now stems from.
fn place_harness(
    text: String,
    before: &Scanned,
    options: &Options,
    written: &mut Vec<&'static str>,
    findings: &mut Vec<Diagnostic>,
    output: &Output,
) -> Result<Option<String>, Failure> {
    let last = before.contract.harness.as_ref();
    match &before.harness {
        Some(own) if *own == text || last == Some(&text) => return Ok(Some(text)),
        Some(own) if Some(own) != last => {
            let (diff, question) = (
                fixes::diff(before.harness_name, own, &text),
                "The agent needs another harness, and yours has been edited.",
            );
            if !options.yes && !options.consent.is_given(question, &diff, &before.settings, output) {
                let path = std::path::absolute(before.harness_path()).unwrap_or_default();
                let help = format!("`mockyard scan --yes` replaces it; or take what you need from this:\n{diff}");
                findings.push(
                    Diagnostic::error(
                        &path.to_string_lossy(),
                        "the harness was left as you wrote it, and differs from what the scan would write",
                    )
                    .help(help)
                    .warning(),
                );
                return Ok(last.cloned());
            }
            output.note(format_args!("Your harness is kept as {}.", before.set_harness_aside(own)?.display()));
        }
        _ => {}
    }
    before.write_harness(&text)?;
    written.push(before.harness_name);
    Ok(Some(text))
}

/// For a change that the scan has not made.
fn finding(change: &Change, before: &Scanned, place: &Place) -> Option<Diagnostic> {
    let help = match change.change {
        How::Orphaned => "it was kept; once nothing of yours needs it, delete it",
        How::Contested => {
            "yours was kept; to take the code's, delete the key and the scan's artifacts/scan_contract.json"
        }
        _ => return None,
    };
    let name = std::path::absolute(place.folder.path().join(files::CONFIG)).ok()?.to_string_lossy().into_owned();
    let source = Source { name, text: before.config_text.clone()? };
    Some(source.whole().root().down(&change.path).key_error(drift::describe(change, "the code")).help(help).warning())
}

fn report_drift(
    changes: &[Change],
    harness_has_drifted: bool,
    uses: &Uses,
    findings: &[Diagnostic],
    output: &Output,
) -> ExitCode {
    let (mut text, mut document) = drift::report(changes, "the code", uses);
    if harness_has_drifted {
        text = format!("{text}\nthe harness no longer fits the code").trim_start().to_owned();
    }
    (document["ok"], document["harness_drifted"], document["findings"]) =
        (text.is_empty().into(), harness_has_drifted.into(), json!(findings));
    if text.is_empty() {
        output.result(&document, "The config matches the code.");
        return ExitCode::SUCCESS;
    }
    output.result(&document, &text);
    output.note("\n`mockyard scan` updates the config.");
    Exit::FellShort.into()
}
