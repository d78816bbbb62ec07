//! The managed block in the repository's `.gitignore`.

use std::{fs, path::Path};

use crate::{Error, read_text};

const BEGIN: &str = "# BEGIN plurai-simulation";
const END: &str = "# END plurai-simulation";
const LOCAL_STATE: &str = ".plurai/";

const KEPT_ARTIFACTS: [&str; 9] = [
    "data_profile.md",
    "scenarios.md",
    "evals.md",
    "suite.json",
    "agent_findings.md",
    "fixes.md",
    "pre_generation_findings.md",
    "scan_contract.json",
    "verification.json",
];
const IGNORED_FOLDERS: [&str; 8] = [
    "rag_corpus",
    "traces",
    "doc_examples",
    "scenario_bundle",
    "trace_scenario_bundle",
    "grounded_scenario_bundle",
    "runs",
    "bridge/runtime/node_modules",
];
const KEPT_MARKERS: [&str; 11] = [
    "scenario_set_id",
    "eval_set_id",
    "corpus_id",
    "corpus_ids",
    "corpus_scope",
    "knowledge_bases",
    "doc_examples_set_id",
    "scenario_bundle_id",
    "document_fields",
    "workspace_id",
    "ledger_version",
];

pub fn ignores_folder(name: &str) -> bool {
    IGNORED_FOLDERS.iter().chain(&["artifacts"]).any(|ignored| ignored.eq_ignore_ascii_case(name))
}

/// The markers and summaries that belong in git with an environment's inputs.
pub fn kept_files() -> impl Iterator<Item = String> {
    KEPT_ARTIFACTS
        .map(|name| format!("artifacts/{name}"))
        .into_iter()
        .chain(KEPT_MARKERS.map(|name| format!(".{name}")))
}

fn block(anywhere: &str) -> Vec<String> {
    let mut lines = vec![
        format!("{BEGIN} rev 11 (managed by mockyard, which overwrites edits inside)"),
        format!("{anywhere}artifacts/*"),
    ];
    lines.extend(KEPT_ARTIFACTS.map(|name| format!("!{anywhere}artifacts/{name}")));
    lines.extend(IGNORED_FOLDERS.map(|name| format!("{anywhere}{name}/")));
    lines.push(format!("{anywhere}.*"));
    lines.extend(KEPT_MARKERS.map(|name| format!("!{anywhere}.{name}")));
    lines.push(END.to_owned());
    lines
}

/// In the git repository that `project_root` is in, or else there. Says whether it changed anything.
pub fn update(project_root: &Path) -> Result<bool, Error> {
    let repository = project_root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(project_root);
    keep(&repository.join(".gitignore"), block("**/plurai_sim/**/"))
}

/// For a folder that is not named `plurai_sim`, which the repository's block would miss.
pub fn update_inside(folder: &Path) -> Result<bool, Error> {
    let mut block = block("**/");
    block.insert(block.len() - 1, "!/.gitignore".to_owned());
    keep(&folder.join(".gitignore"), block)
}

fn keep(path: &Path, block: Vec<String>) -> Result<bool, Error> {
    let before = read_text(path)?.unwrap_or_default();
    let newline = if before.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<String> = before.split_inclusive('\n').map(str::to_owned).collect();
    if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
        *last += newline;
    }

    // The nearest BEGIN before the END, so that a block whose END was deleted swallows no line of the user's.
    let is = |line: &String, mark: &str| line.trim_start_matches('\u{feff}').starts_with(mark);
    let end = lines.iter().rposition(|line| is(line, END));
    let begin = end
        .and_then(|end| lines[..end].iter().rposition(|line| is(line, BEGIN) || is(line, END)))
        .filter(|begin| is(&lines[*begin], BEGIN));
    let place = begin.zip(end).map_or(lines.len()..lines.len(), |(begin, end)| begin..end + 1);
    lines.splice(place, block.into_iter().map(|line| line + newline));
    if !lines.iter().any(|line| [LOCAL_STATE, ".plurai"].contains(&line.trim())) {
        lines.push(format!("{LOCAL_STATE}{newline}"));
    }

    let after = lines.concat();
    if after != before {
        fs::write(path, &after).map_err(Error::io("write", path))?;
    }
    Ok(after != before)
}
