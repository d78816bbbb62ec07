//! Finds the agent in a repository: the object or the function that a harness must drive.

mod candidates;
mod graph;
mod setting;
mod signs;

use itertools::Itertools;
use mockyard_spec::diagnostic::Diagnostic;

pub use self::{
    setting::Setting,
    signs::{framework_built_by, out_of_reach, starts_conversation},
};
use crate::{
    frameworks::{Framework, among},
    python::{Code, Module, Parameter, Scope, Site},
};

const MESSAGES: &str = "message user_message user_input user_msg msg text prompt user_prompt question query user_query request user_request \
    input input_text user_text utterance content task customer_message inquiry";
const HISTORIES: &str = "history messages chat_history conversation conversation_history message_history";
const THREADS: &str = "thread_id session_id conversation_id chat_id";

/// How the harness gets from a module's name to what it drives.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Variable,
    /// It calls a function or a class, once an attempt.
    Call(Scope<'a>),
    /// It then takes a member of the instance, and with `true` calls that too.
    Member(Scope<'a>, &'a str, bool),
    /// It runs a function only until that has set this variable.
    Local(Scope<'a>, &'a str),
}

impl<'a> Access<'a> {
    /// The function that runs before the first turn.
    pub fn maker(self) -> Option<Scope<'a>> {
        match self {
            Self::Variable => None,
            Self::Call(made) | Self::Member(made, ..) | Self::Local(made, _) => made.runs(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Driven<'a> {
    /// A framework's object, with the call that builds it unless it is a class of the repository's.
    Object(Option<Site<'a>>),
    Function(Scope<'a>),
    /// A function that loops on `input()`.
    Console(Scope<'a>),
}

#[derive(Clone)]
pub struct Agent<'a> {
    pub framework: Framework,
    pub module: &'a Module,
    pub name: &'a str,
    pub access: Access<'a>,
    pub driven: Driven<'a>,
    span: std::ops::Range<usize>,
    score: i32,
}

/// Whether `wanted`, before any colon, is this module's file, its name or its folder.
pub fn is_at(module: &Module, wanted: &str) -> bool {
    let place =
        wanted.split(':').next().unwrap_or_default().trim_start_matches("./").trim_end_matches(".py").replace('/', ".");
    let own = module.key().replace('/', ".");
    crate::frameworks::ends_in(&own, &place) || own.starts_with(&format!("{place}."))
}

pub fn is_message(name: &str) -> bool {
    among(name, MESSAGES)
}

/// The parameters of an entry point that the harness itself fills.
pub struct Signature<'a> {
    pub message: Option<&'a str>,
    pub history: Option<&'a str>,
    pub thread: Option<&'a str>,
}

impl<'a> Signature<'a> {
    pub fn of(function: Scope<'a>) -> Self {
        let named = |list: &str| {
            function.parameters().iter().map(|parameter| parameter.name.as_str()).find(|name| among(name, list))
        };
        let is_text = |parameter: &&Parameter| {
            let is_str = parameter.annotation.as_ref().is_some_and(|hint| hint.last_name() == "str");
            is_str
                && parameter.default.is_none()
                && !parameter.name.ends_with("id")
                && !among(&parameter.name, "model name api_key")
        };
        let only_text = || Some(function.parameters().iter().filter(is_text).exactly_one().ok()?.name.as_str());
        Self { message: named(MESSAGES).or_else(only_text), history: named(HISTORIES), thread: named(THREADS) }
    }

    fn has(&self, name: &str) -> bool {
        [self.message, self.history, self.thread].contains(&Some(name))
    }
}

impl<'a> Agent<'a> {
    /// `wanted` is a file or a module, a colon, and a name. Also says if the choice was close.
    pub fn find(code: &Code<'a>, wanted: Option<&str>) -> Option<(Self, Option<Diagnostic>)> {
        let is_named = wanted.is_some_and(|wanted| wanted.contains(':'));
        let candidates = candidates::all(code, is_named)
            .into_iter()
            .filter(|agent| wanted.is_none_or(|wanted| agent.is_named(wanted)));
        let mut ranked = candidates.sorted_by_key(|agent| -agent.score).collect_vec();
        let best = ranked.first()?.score;
        ranked.retain(|agent| agent.score == best);
        // Of equals, one whose module imports the other's is the outer one.
        let reach = |agent: &Self| code.program.reached_from(agent.module);
        let chosen = ranked.iter().take(50).rev().max_by_key(|agent| reach(agent).len())?.clone();
        let is_inner = |other: &Self| reach(&chosen)[1..].iter().any(|module| std::ptr::eq(*module, other.module));
        let is_same = |other: &Self| {
            other.label() == chosen.label()
                || matches!((other.driven, chosen.driven), (Driven::Object(Some(one)), Driven::Object(Some(two))) if one == two)
        };
        let rivals = ranked
            .iter()
            .take(50)
            .filter(|other| !is_same(other) && !is_inner(other))
            .map(Self::label)
            .take(8)
            .collect_vec();
        let doubt = (!rivals.is_empty()).then(|| {
            let message =
                format!("this was taken for the agent, but it could also be {}", mockyard_spec::words::one_of(&rivals));
            chosen.finding(message, format!("to choose another, run `mockyard scan --entry {}`", rivals[0]))
        });
        Some((chosen, doubt))
    }

    /// Such as `Assistant.answer`.
    pub fn symbol(&self) -> String {
        match self.access {
            Access::Member(_, member, _) | Access::Local(_, member) => format!("{}.{member}", self.name),
            _ => self.name.to_owned(),
        }
    }

    fn label(&self) -> String {
        format!("{}:{}", self.module.path, self.symbol())
    }

    fn is_named(&self, wanted: &str) -> bool {
        is_at(self.module, wanted)
            && [self.name, &self.symbol(), ""].contains(&wanted.split_once(':').map_or("", |(_, name)| name))
    }

    pub fn finding(&self, message: String, next: impl Into<String>) -> Diagnostic {
        self.module.finding(self.span.clone(), message, next)
    }

    /// The parameters that must come from a scenario's context, each with its function.
    fn open_parameters(&self) -> Vec<(Scope<'a>, &'a Parameter)> {
        let of_maker = self
            .access
            .maker()
            .into_iter()
            .flat_map(|maker| maker.parameters().iter().map(move |parameter| (maker, parameter)));
        let entry = if let Driven::Function(function) = self.driven { Some(function) } else { None };
        let of_entry = entry.into_iter().flat_map(|entry| {
            entry
                .parameters()
                .iter()
                .filter(move |parameter| !Signature::of(entry).has(&parameter.name))
                .map(move |parameter| (entry, parameter))
        });
        of_maker
            .chain(of_entry)
            .filter(|(_, parameter)| parameter.default.is_none() && parameter.name != "checkpointer")
            .collect()
    }

    /// One that no context can hold, such as a client.
    pub fn unfillable(&self) -> Option<&'a str> {
        let is_object = |(function, parameter): &(Scope<'a>, &'a Parameter)| {
            let kind =
                parameter.annotation.as_ref().map(|hint| crate::types::Types::default().field(function.header(hint)));
            let is_built = ["llm", "model", "tools", "client", "agent", "graph", "store", "db", "runner", "config"]
                .iter()
                .any(|word| parameter.name.split('_').any(|part| part == *word));
            is_message(&parameter.name)
                || kind.map_or(is_built, |kind| kind["type"] == "any" || (is_built && kind["type"] != "str"))
        };
        self.open_parameters().into_iter().find(is_object).map(|(_, parameter)| parameter.name.as_str())
    }
}
