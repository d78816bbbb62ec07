//! Brings production conversations in: a brief, the tools and records that they show, and regression scenarios.

use std::collections::BTreeSet;

use mockyard_authoring::{
    Folder,
    generated::{Draft, records_path},
    scanned::Scanned,
};
use mockyard_import::traces::{self, Conversation, Sightings};
use mockyard_spec::{
    failure::Failure,
    files,
    json::{Json, Object},
    read::Source,
    sets::SetKind,
    words,
};
use mockyard_suite::rehearse;
use serde_json::{Value, json};

use super::config_text;
use crate::output::{Output, wrote};

pub async fn import(
    conversations: &[Conversation],
    source: &Source,
    chosen: &[String],
    folder: &Folder,
    output: &Output,
) -> Result<(), Failure> {
    let named = |name: &String| {
        let numbered = || conversations.get(name.parse::<usize>().ok()?.checked_sub(1)?);
        let unknown = || {
            Failure::usage(format!("there is no conversation `{name}`"))
                .hint(format!("give its `id`, or a number from 1 to {}", conversations.len()))
        };
        conversations.iter().find(|conversation| conversation.id == *name).or_else(numbered).ok_or_else(unknown)
    };
    let chosen: Vec<&Conversation> = chosen.iter().map(named).collect::<Result<_, _>>()?;
    let (before, mut draft) = (Scanned::read(folder)?, Draft::open(folder)?);
    let mut config = if before.config.is_null() { json!({}) } else { before.config.clone() };
    let put_config = |draft: &mut Draft, config: &Value| {
        let text = (*config != before.config)
            .then(|| config_text(before.config_text.as_deref(), config.clone(), folder))
            .transpose()?;
        text.into_iter().for_each(|text| draft.put(files::CONFIG, text));
        Ok::<_, Failure>(())
    };
    let new_tools: Object = traces::tools(conversations)
        .into_iter()
        .filter(|(name, _)| before.config["tools"].get(name).is_none())
        .collect();
    new_tools.iter().for_each(|(name, tool)| config["tools"][name] = tool.clone());
    put_config(&mut draft, &config)?;
    let called = conversations.iter().flat_map(Conversation::exchanges).map(|exchange| exchange.tool);
    let absent: BTreeSet<&str> = called.filter(|name| config["tools"].get(name).is_none()).collect();
    if !absent.is_empty() {
        let names = crate::report::printable(&words::all_of(absent));
        output.note(format_args!("warning: left out, as no call worked or no tool can have such a name: {names}"));
    }

    let sightings = Sightings::of(conversations, &rehearse(&draft.without_suite()).await?.revision);
    sightings.misfits.iter().for_each(|(name, misfit)| {
        output.note(format_args!("warning: some `{name}` records are left out, as {misfit}"))
    });
    let mut counts = Object::new();
    for (name, seen) in &sightings.records {
        let (entity, path) = (&mut config["world_state"]["entity_types"][name], records_path(name, ".traces.json"));
        sightings.declaration(name).into_iter().for_each(|declared| *entity = declared);
        if entity["records"].is_null() && draft.may_replace(&path) {
            entity["records"] = path.as_str().into();
        } else if entity["records"] != path {
            output.note(format_args!("`{name}` has records of its own, which are left as they are."));
            continue;
        }
        // One that is there may have been edited, and stays.
        let earlier = draft.source(&path)?.map(|source| source.whole().json::<Object>()).transpose();
        let mut records = earlier?.unwrap_or_default();
        for (id, record) in seen {
            records.entry(id).or_insert_with(|| record.clone());
        }
        counts.insert(name.clone(), records.len().into());
        let lines: Vec<String> =
            records.iter().map(|(id, record)| format!("{}: {record}", Json::of(id).text())).collect();
        draft.put(&path, format!("{{\n{}\n}}\n", lines.join(",\n")));
    }
    put_config(&mut draft, &config)?;

    let revision = rehearse(&draft.without_suite()).await?.revision.clone();
    let scenario = |conversation: &&Conversation| {
        (
            conversation.scenario_id(),
            conversation.scenario(&revision, Sightings::of([*conversation], &revision).state(&revision)),
        )
    };
    let scenarios = chosen.iter().map(scenario).collect();
    if !chosen.is_empty() {
        draft.add_items(draft.list_file(&files::SCENARIOS[..2]), &scenarios)?;
        rehearse(&draft.contents)
            .await
            .map_err(|failure| failure.hint("this is the file as the import would leave it; nothing was written"))?;
    }
    let copy = format!(
        "traces/{}",
        source.name.rsplit('/').next().unwrap_or_default().replace(':', "_").trim_start_matches('.')
    );
    let is_anothers =
        draft.source(&copy)?.is_some_and(|earlier| !source.text.replace("\r\n", "\n").starts_with(&earlier.text));
    let copy = if is_anothers {
        copy.replace("traces/", &format!("traces/{}-", &files::chunk_hash(source.text.as_bytes())[..8]))
    } else {
        copy
    };
    draft.put(&copy, source.text.clone());
    let all = draft.contents.sets[&SetKind::TraceSet]
        .0
        .iter()
        .filter_map(|(name, bytes)| mockyard_import::read(&Source::decode(name, bytes).ok()?, &|_| true).ok());
    let all: Vec<Conversation> = all
        .flat_map(|document| if let mockyard_import::Document::Traces(read) = document { read } else { Vec::new() })
        .collect();
    draft.put(files::TRACE_BRIEF, traces::brief(&all));

    // Git must ignore the traces before they are there.
    std::fs::create_dir_all(folder.path()).map_err(anyhow::Error::from)?;
    output.keep_gitignore(&folder.project)?;
    let written = draft.save_files()?;
    if !counts.is_empty() || !chosen.is_empty() {
        output.note("Records and scenarios now hold what real users said and saw. Read them before you commit.");
    }
    let records: String = counts.iter().map(|(name, count)| format!("{count} `{name}` records\n")).collect();
    let text = format!(
        "{records}Read {}, with {} to the config. {}\n`mockyard replay {}` measures how faithful the mock is.",
        words::count(conversations.len(), "conversation"),
        words::count(new_tools.len(), "tool") + " new",
        wrote(&written, folder),
        folder.path().join(&copy).display()
    );
    let (tools, scenarios): (Vec<_>, Vec<_>) = (new_tools.keys().collect(), scenarios.keys().collect());
    output.result(&json!({ "written": written, "conversations": conversations.len(), "tools": tools, "records": counts, "scenarios": scenarios }), &text);
    Ok(())
}
