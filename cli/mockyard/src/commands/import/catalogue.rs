//! Brings a source's tools into the config. `imports.json` has what each source last gave, by which the next import
//! tells the source's changes from the user's.

use std::process::ExitCode;

use mockyard_authoring::{
    Contents, Folder,
    merge::{Change, How, merge},
    scanned::Scanned,
};
use mockyard_import::Imported;
use mockyard_spec::{
    failure::{Exit, Failure},
    files, json, words,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::config_text;
use crate::{
    commands::drift::{self, Uses},
    output::{Output, tool_table, wrote},
};

/// A longer table would bury the rest.
const LISTED_TOOLS: usize = 60;

#[derive(Default, Deserialize)]
pub struct Imports {
    sources: Vec<Known>,
}

#[derive(Serialize, Deserialize)]
struct Known {
    from: String,
    only: Vec<String>,
    config: Value,
}

impl Imports {
    pub fn read(folder: &Folder) -> Result<Self, Failure> {
        // A damaged one only leaves the import knowing less about whose lines are whose.
        Ok(folder.read_text(files::IMPORTS)?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    /// The `--only` of the source that this is a newer copy of. `all` is `None` if it cannot be read whole.
    pub fn only_of(&self, place: &str, all: Option<&Imported>) -> Vec<String> {
        let known = all
            .map_or_else(|| self.sources.iter().position(|known| known.from == place), |all| self.position(place, all));
        known.map_or_default(|index| self.sources[index].only.clone())
    }

    /// A newer file may have another name, and two files the same one, so a source is known by its tools.
    fn position(&self, place: &str, found: &Imported) -> Option<usize> {
        let likeness = |known: &Known| {
            let own = || known.config["tools"].as_object().into_iter().flat_map(|tools| tools.keys());
            let shared = own().filter(|name| found.tools.contains_key(*name)).count();
            (2 * shared > own().count() || (known.from == place && shared > 0)).then_some(shared)
        };
        let alike = self.sources.iter().enumerate().filter_map(|(index, known)| Some((index, likeness(known)?)));
        alike.max_by_key(|(_, shared)| *shared).map(|(index, _)| index)
    }

    fn owner(&self, tool: &str) -> Option<&Known> {
        self.sources.iter().find(|known| known.config["tools"].get(tool).is_some())
    }
}

pub async fn import(
    mut imported: Imported,
    mut imports: Imports,
    (from, only): (String, Vec<String>),
    is_check: bool,
    folder: &Folder,
    output: &Output,
) -> Result<ExitCode, Failure> {
    if imported.tools.is_empty() {
        return Err(Failure::usage(if only.is_empty() {
            "the source has no tools".to_owned()
        } else {
            format!("no tool is named {}", words::one_of(&only))
        }));
    }
    let last = imports.position(&from, &imported).map(|index| imports.sources.remove(index).config);
    // A check of an unknown source is held against each known one that it shares a tool with.
    let is_related = |known: &Known| imported.tools.keys().any(|name| known.config["tools"].get(name).is_some());
    imports.sources.retain(|known| last.is_some() || !is_check || !is_related(known));
    for (name, other) in imported
        .tools
        .keys()
        .cloned()
        .filter_map(|name| imports.owner(&name).map(|other| (name, other)))
        .collect::<Vec<_>>()
    {
        imported.warnings.push(format!("`{name}` is left out, as {} has a tool of that name", other.from));
        imported.tools.shift_remove(&name);
    }
    imported.warnings.iter().for_each(|warning| output.note(format_args!("warning: {warning}")));
    let (before, found, uses) = (Scanned::read(folder)?, imported.config(), Uses::read(folder).await);
    let (config, mut changes) =
        merge(last.as_ref().unwrap_or(&Value::Null), &found, &before.config, &|tool| uses.has_tool(tool));
    let is_anothers = |change: &Change| imports.owner(&change.path[1]).is_some();
    changes.retain(|change| {
        !(change.change == How::Orphaned
            && change.path.len() == 2
            && (is_anothers(change) || (last.is_none() && !is_check)))
    });
    if is_check {
        if before.config_text.is_none() {
            return Err(Failure::usage("there is no config to check").hint("import without `--check` first"));
        }
        if last.is_none() {
            changes.retain(|change| change.path[0] == "tools" && change.path.len() <= 2);
            changes.extend(other_arguments(folder, &found).await?);
        }
        let (text, document) = drift::report(&changes, "the source", &uses);
        output.result(&document, if changes.is_empty() { "The config matches the source." } else { &text });
        return Ok(if changes.is_empty() { ExitCode::SUCCESS } else { Exit::FellShort.into() });
    }

    let text =
        (config != before.config).then(|| config_text(before.config_text.as_deref(), config, folder)).transpose()?;
    let mut contents = folder.read()?;
    text.iter().for_each(|text| contents.insert(files::CONFIG, text.clone().into()));
    let checked = crate::publish::examine(&contents.without_sets()).await?;
    // A handler may no longer fit its tool, which the user can mend only once the config is written.
    let is_faulty = checked.diagnostics.iter().any(|found| found.is_error() && found.file == files::CONFIG);
    if is_faulty {
        return Err(Failure::invalid_files(checked.diagnostics)
            .hint("this is the config as the import would leave it; nothing was written"));
    }
    text.iter().try_for_each(|text| before.write_config(text))?;
    imports.sources.push(Known { from, only, config: drift::remembered(found, &last.unwrap_or_default(), &changes) });
    imports.sources.sort_by(|one, other| one.from.cmp(&other.from));
    folder.write(files::IMPORTS, format!("{}\n", json!({ "format": 1, "sources": imports.sources })))?;
    output.keep_gitignore(&folder.project)?;
    output.diagnostics(&checked.diagnostics);
    if checked.revision.is_none() {
        output.note(
            "The config is up to date, and these files no longer fit it. `mockyard generate` makes its own again.",
        );
    }

    let tools = checked.revision.as_ref().map_or_default(|revision| revision.report());
    let table = if tools.len() <= LISTED_TOOLS {
        tool_table(&tools)
    } else {
        "`mockyard check` shows how each tool is answered.\n".to_owned()
    };
    let told = |change: &Change| {
        format!("{}: {}\n", if change.is_made() { "Updated" } else { "Kept" }, drift::describe(change, "the source"))
    };
    let written = Vec::from_iter(text.map(|_| files::CONFIG));
    let lines: String = changes.iter().filter(|change| change.path.len() > 1).map(told).collect();
    let summary =
        format!("{table}\n{lines}Read {}. {}", words::count(imported.tools.len(), "tool"), wrote(&written, folder));
    output.result(
        &json!({ "written": written, "tools": tools, "changes": changes, "warnings": imported.warnings }),
        &summary,
    );
    Ok(if checked.revision.is_some() { ExitCode::SUCCESS } else { Exit::FellShort.into() })
}

/// For a config that no import wrote: the tools whose arguments are not the source's, however either spells them.
async fn other_arguments(folder: &Folder, found: &Value) -> Result<Vec<Change>, Failure> {
    let mut theirs = Contents::default();
    theirs.insert(files::CONFIG, found.to_string().into());
    let (own, theirs) =
        (mockyard_suite::rehearse(&folder.read()?.without_sets()).await?, mockyard_suite::rehearse(&theirs).await?);
    let differs = |name: &&String| {
        let schemas = own.revision.tools.get(*name).map(|own| {
            [own, &theirs.revision.tools[*name]].map(|served| undescribed(served.tool.arguments.schema.clone()))
        });
        schemas.is_some_and(|[own, theirs]| !json::same(&own, &theirs))
    };
    let change = |name: &String| Change {
        path: ["tools", name, "descriptor", "args"].map(str::to_owned).to_vec(),
        change: How::Changed,
    };
    Ok(theirs.revision.tools.keys().filter(differs).map(change).collect())
}

fn undescribed(mut schema: Value) -> Value {
    if let Value::Object(keywords) = &mut schema {
        keywords.retain(|key, value| !(["description", "title"].contains(&key.as_str()) && value.is_string()));
        keywords.values_mut().for_each(|value| *value = undescribed(value.take()));
        keywords
            .get_mut("required")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|names| names.sort_by_key(Value::to_string));
    }
    schema
}
