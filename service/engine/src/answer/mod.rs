//! Decides how each tool is answered: a handler, a declared behavior, an inferred one, or a seeded value.

mod bind;
mod declared;
mod infer;
pub mod names;
mod operation;
mod perform;
mod reply;
mod search;
mod seeded;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use mockyard_spec::{
    config::{Mode, ToolLinks},
    definition::{Entities, OBSERVATION},
    diagnostic::Diagnostic,
    field::Fields,
    json::{Json, Problem},
    read::Place,
    route::DETOUR,
    tool::Tool,
    wire::{AnsweredBy, ToolError, ToolReport},
    words,
};
use serde_json::Value;

use self::search::Search;
pub use self::{
    bind::field_for,
    operation::{Operation, Source, Verb},
    seeded::Seeder,
};
use crate::{
    pack::{self, TypeId},
    star::{Function, Handlers},
    transaction::{Returned, Transaction},
};

#[derive(Debug)]
pub struct ServedTool {
    pub tool: Tool,
    pub answer: Answer,
    pub report: ToolReport,
}

#[derive(Debug)]
pub enum Answer {
    Handler(Function),
    BuiltIn(BuiltIn),
    Real,
    /// With the type that its results hold, if the config or the tool's name says.
    Observed(Option<TypeId>),
}

/// An answer that needs no worker.
#[derive(Debug)]
pub enum BuiltIn {
    Operation(Box<Operation>),
    Search(Search),
    Fixed(Json),
    /// To this surface. Its result is seeded.
    Notify(String),
    Seeded,
}

pub struct Surroundings<'a> {
    pub entities: &'a Entities,
    pub context: &'a Fields,
    pub handlers: &'a Handlers,
    pub tool_graph: &'a IndexMap<String, ToolLinks>,
    pub surfaces: Option<&'a [String]>,
}

impl BuiltIn {
    pub fn run(
        &self,
        tool: &Tool,
        args: &Value,
        context: &Value,
        transaction: &mut Transaction,
    ) -> Result<Returned, ToolError> {
        match self {
            Self::Operation(operation) => perform::perform(operation, tool, args, context, transaction),
            Self::Search(search) => search.run(tool, args, transaction).map(Returned::Text),
            Self::Fixed(result) => Ok(Returned::Text(result.clone())),
            Self::Notify(surface) => {
                transaction.notify(surface, Json::of(args)).map_err(ToolError::invalid_arguments)?;
                Self::Seeded.run(tool, args, context, transaction)
            }
            Self::Seeded => {
                Ok(Returned::Text(Json::of(&seeded::result(tool, args, transaction.seed, transaction.now))))
            }
        }
    }
}

/// `place` is the tool's, in the config.
pub fn plan(mut tool: Tool, around: &Surroundings, place: &Place) -> Result<ServedTool, Diagnostic> {
    let mut flags = Vec::new();
    let (answer, answered_by, detail) = match (tool.mode, around.handlers.for_tool(&tool.name), tool.behavior.take()) {
        (Mode::Real, ..) => (Answer::Real, AnsweredBy::Real, "the tool's own code runs".to_owned()),
        (Mode::Observe, ..) => observed(&tool, around.entities).map_err(|problem| place.problem(&problem))?,
        (Mode::Mock, Some(function), behavior) => {
            around.handlers.fit(function, &mut tool)?;
            flags.extend(behavior.as_ref().map(|_| "its `behavior` is unused, as the function comes first".to_owned()));
            (Answer::Handler(function.clone()), AnsweredBy::Handler, format!("`{}` in mocks.star", function.name))
        }
        (Mode::Mock, None, declared) => {
            let (built_in, answered_by) = match declared {
                Some(behavior) => {
                    let built_in = declared::compile(&behavior, &tool, around);
                    (Ok(built_in.map_err(|problem| place.at("behavior").problem(&problem))?), AnsweredBy::Behavior)
                }
                None => {
                    let operation =
                        infer::infer(&tool, around).map(|operation| BuiltIn::Operation(Box::new(operation)));
                    let other = || {
                        let notice = infer::surface(&tool, around).map(BuiltIn::Notify);
                        notice.or_else(|| Search::infer(&tool).map(BuiltIn::Search))
                    };
                    (operation.or_else(|reason| other().ok_or(reason)), AnsweredBy::Inferred)
                }
            };
            let (built_in, answered_by, detail) = match built_in {
                Ok(BuiltIn::Operation(operation)) => {
                    flags.extend(operation.flags(&tool));
                    let detail = operation.describe(&tool, around.entities);
                    (BuiltIn::Operation(operation), answered_by, detail)
                }
                Ok(BuiltIn::Search(search)) => {
                    flags.extend(
                        (!search.ignored.is_empty()).then(|| format!("it ignores {}", words::all_of(&search.ignored))),
                    );
                    flags.extend(
                        search
                            .is_inferred
                            .then(|| "if there is no corpus, its result is only a seeded value".to_owned()),
                    );
                    let detail = search.describe();
                    (BuiltIn::Search(search), answered_by, detail)
                }
                Ok(BuiltIn::Notify(surface)) => {
                    let detail = format!("sends its arguments to `{surface}`");
                    (BuiltIn::Notify(surface), answered_by, detail)
                }
                Ok(fixed) => (fixed, answered_by, "a fixed result".to_owned()),
                Err(reason) => {
                    flags.push("its result is only a seeded value, and it changes nothing".to_owned());
                    flags.extend(seeded::misfit(&tool));
                    (BuiltIn::Seeded, AnsweredBy::Seeded, reason)
                }
            };
            flags.extend(unenforced_rules(&tool, &built_in));
            (Answer::BuiltIn(built_in), answered_by, detail)
        }
    };
    if let Some(route) = tool.http.as_ref().map(|http| &http.route).filter(|route| route.is_shadowed()) {
        flags.push(format!("`{0}` is the session's own path, so it is served at `{DETOUR}{0}`", route.path));
    }
    let name = |of: TypeId| BTreeSet::from([around.entities[of.0].name.clone()]);
    let (mut reads, mut writes) = match &answer {
        Answer::Handler(function) => around.handlers.touched_by(function),
        Answer::BuiltIn(BuiltIn::Operation(operation)) if operation.verb.writes() => {
            (BTreeSet::new(), name(operation.of))
        }
        Answer::BuiltIn(BuiltIn::Operation(operation)) => (name(operation.of), BTreeSet::new()),
        Answer::Observed(Some(of)) => (BTreeSet::new(), name(*of)),
        _ => Default::default(),
    };
    if let Some(links) = around.tool_graph.get(&tool.name) {
        reads.extend(links.reads.iter().cloned());
        writes.extend(links.writes.iter().cloned());
    }
    [&mut reads, &mut writes].into_iter().for_each(|names| names.retain(|name| around.entities.contains_key(name)));
    let report = ToolReport { name: tool.name.clone(), mode: tool.mode, answered_by, detail, flags, reads, writes };
    Ok(ServedTool { tool, answer, report })
}

fn unenforced_rules(tool: &Tool, built_in: &BuiltIn) -> Option<String> {
    let rules = tool.descriptor.business_rules.len();
    match built_in {
        BuiltIn::Operation(operation) if !operation.conditions.is_empty() => (rules > operation.conditions.len())
            .then(|| format!("only its `where` enforces its {rules} `business_rules`")),
        _ => (rules > 0).then(|| "nothing enforces its `business_rules`".to_owned()),
    }
}

fn observed(tool: &Tool, entities: &Entities) -> Result<(Answer, AnsweredBy, String), Problem> {
    let declared = tool.capture.as_ref().map(|name| pack::type_named(entities, name)).transpose();
    let declared = declared.map_err(|unknown| Problem::new(format!("names an {unknown}")).under("capture"))?;
    let named = declared.or_else(|| infer::named_type(tool, entities));
    let captured = match named.map(|of| &entities[of.0].name) {
        Some(name) if declared.is_some() => format!("`{name}` records"),
        Some(name) => format!("`{name}` records, or else an `{OBSERVATION}`"),
        None => format!("the records that it holds, or else an `{OBSERVATION}`"),
    };
    Ok((
        Answer::Observed(named),
        AnsweredBy::Real,
        format!("the tool's own code runs; its result is captured as {captured}"),
    ))
}

impl Answer {
    pub fn operation(&self) -> Option<&Operation> {
        if let Self::BuiltIn(BuiltIn::Operation(operation)) = self { Some(operation) } else { None }
    }

    pub fn creates(&self) -> bool {
        self.operation().is_some_and(|operation| operation.verb == Verb::Create)
    }

    /// The entity type that a built-in answer searches, rather than reads by id.
    pub fn scans(&self) -> Option<TypeId> {
        let operation = self.operation()?;
        (operation.key.is_empty() && !operation.verb.writes()).then_some(operation.of)
    }
}
