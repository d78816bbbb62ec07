//! Builds records, handlers, scenarios and evals. Nothing is written until all of it has been tried.

mod authored;
mod cast;
mod coverage;
mod entities;
mod evals;
mod guards;
mod inputs;
mod pairs;
mod pipeline;
mod probe;
mod records;
mod scenarios;
mod script;
mod summaries;
mod values;

use indexmap::IndexMap;
use mockyard_authoring::{
    Folder,
    generated::{Blocks, Draft},
};
use mockyard_runner::Author;
use mockyard_spec::{failure::Failure, files};
use serde::Serialize;

pub use self::coverage::Coverage;
use self::{authored::Authoring, inputs::Inputs};
use crate::{
    audit::{self, Audit},
    rehearse,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Records,
    Handlers,
    Scenarios,
    Evals,
}

pub struct Request<'a> {
    pub parts: &'a [Part],
    pub seed: u64,
    /// Of each entity type.
    pub records: usize,
    pub may_use_model: bool,
    pub on_progress: &'a dyn Fn(&str),
}

#[derive(Serialize)]
pub struct Generated {
    pub written: Vec<String>,
    /// What has been edited, and so was not made again.
    pub kept: Vec<String>,
    pub notes: Vec<String>,
    pub coverage: Coverage,
    #[serde(flatten)]
    pub audit: Audit,
    pub tokens: u64,
}

pub async fn generate(folder: &Folder, request: &Request<'_>) -> Result<Generated, Failure> {
    let (mut draft, mut notes, wants) = (Draft::open(folder)?, Vec::new(), |part| request.parts.contains(&part));
    if wants(Part::Handlers) {
        draft.withdraw(files::HANDLERS, Blocks::Functions)?;
    }
    if wants(Part::Records) {
        entities::guess(&mut draft, &mut notes).await?;
        records::generate(&mut draft, request, &mut notes).await?;
    }
    let mut rehearsal = rehearse(&draft.without_suite()).await?;
    if rehearsal.revision.tools.is_empty() {
        return Err(Failure::usage("the config has no tool to generate a suite for")
            .hint("`mockyard scan` and `mockyard import` add tools"));
    }
    if rehearsal.revision.config.world_state.entity_types.is_empty() {
        notes.push("the config has no record types, so no call changes what a later one returns; declare them under `world_state.entity_types`".to_owned());
    }
    let inputs = Inputs::read_or_draft(&mut draft, &rehearsal.revision, &mut notes)?;
    let author = Author::new(&rehearsal.revision.config).filter(|_| request.may_use_model).transpose()?;
    let authoring = author.as_ref().map(|author| Authoring::new(author, &draft, &inputs, &rehearsal, request));

    if wants(Part::Handlers) {
        let mut functions = guards::handlers(&rehearsal.revision);
        if let Some(authoring) = &authoring {
            functions.extend(authoring.handlers(&draft, &rehearsal, &mut notes).await?);
        }
        draft.put_blocks(files::HANDLERS, Blocks::Functions, functions)?;
        rehearsal = rehearse(&draft.without_suite()).await?;
    }
    if wants(Part::Scenarios) {
        let file = draft.list_file(&files::SCENARIOS[..2]);
        let mut made = scenarios::generate(&rehearsal, &inputs, request.seed, &mut notes).await?;
        if let Some(authoring) = authoring.as_ref().filter(|_| !pipeline::has_fields(&rehearsal.revision)) {
            made.extend(authoring.scenarios(&rehearsal, &mut notes).await?);
        }
        let elsewhere = draft.scenarios_outside(file);
        made.retain(|id, _| !elsewhere.contains_key(id));
        draft.put_items(file, &made)?;
    }
    if wants(Part::Evals) {
        let mut checks: IndexMap<_, _> = evals::checks(&inputs, &rehearsal.revision, authoring.is_some(), &mut notes);
        if let Some(authoring) = &authoring {
            let scenarios = draft.scenarios_outside("");
            let is_probed = |tag: &str| scenarios.values().any(|scenario| scenario.tags.iter().any(|own| own == tag));
            checks.extend(authoring.rubrics(is_probed, &mut notes).await?);
        }
        draft.put_items(draft.list_file(&files::EVALS), &checks)?;
        draft.put_blocks(files::CHECKS, Blocks::Functions, evals::functions(&inputs))?;
    }

    if wants(Part::Scenarios) && wants(Part::Evals) {
        draft.mark_current();
    }

    let rehearsal = rehearse(&draft.contents).await?;
    let (audit, coverage) = (audit::suite(&rehearsal).await?, Coverage::of(&rehearsal, &inputs).await?);
    let tokens = author.as_ref().map_or(0, Author::tokens);
    let mut generated = Generated { written: Vec::new(), kept: draft.kept.clone(), notes, coverage, audit, tokens };
    summaries::add(&mut draft, &rehearsal, &generated);
    generated.written = draft.save(&generated.coverage)?;
    Ok(generated)
}
