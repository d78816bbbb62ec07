//! What must be replaced for the agent to load without production.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use mockyard_spec::{config::Stubs, diagnostic::Diagnostic};

use super::{CONNECTIONS, is_for_model, is_service, reaches_out};
use crate::{
    frameworks::{Framework, among, ends_in, root},
    python::{Code, Form, Invocation, Module, Scope, Site},
    types::Types,
};

const SAVED_STATE: [&str; 2] = ["langgraph.checkpoint.", "langgraph.store."];

/// `built_by` also runs before the first turn. `needed` are the modules that hold the agent, its tools or their models.
pub fn find<'a>(
    code: &Code<'a>,
    built_by: Option<Scope<'a>>,
    needed: &[&Module],
    name_of: &impl Fn(&Module) -> String,
    findings: &mut Vec<Diagnostic>,
) -> Stubs {
    let (mut modules, mut attributes, mut loading) = (IndexSet::new(), IndexSet::new(), IndexSet::new());
    for library in code.libraries() {
        let backend = SAVED_STATE.iter().find_map(|package| Some((package, root(library.strip_prefix(package)?))));
        modules.extend(
            backend
                .filter(|(_, kind)| among(kind, "postgres sqlite redis mongodb mysql"))
                .map(|(package, kind)| format!("{package}{kind}")),
        );
    }
    for start in code.modules.iter().map(|module| code.program.top(module)).chain(built_by) {
        let run = code.run_by(start);
        let calls =
            run.iter().flat_map(|scope| code.calls_in(*scope)).filter(|call| !call.is_script_only && reaches_out(call));
        let mut is_stubbed = false;
        for call in calls {
            let holders = [call.site.scope.module, start.module];
            match holders.into_iter().find(|module| is_dispensable(code, module, needed)) {
                _ if is_service(&call.path) => drop(modules.insert(root(&call.path).to_owned())),
                Some(module) => {
                    modules.insert(name_of(module));
                    is_stubbed |= std::ptr::eq(module, start.module);
                }
                None => match replaceable(call) {
                    Some(path) => drop(attributes.insert(path)),
                    None => findings.push(Diagnostic {
                        severity: mockyard_spec::diagnostic::Severity::Error,
                        ..call.site.finding(
                            "this connects while the agent loads, and cannot be stubbed without a rewrite".to_owned(),
                            "move it into a function or a module of its own, or allow its host in `egress.allow_hosts`",
                        )
                    }),
                },
            }
        }
        let fetches = run
            .iter()
            .flat_map(|scope| code.calls_in(*scope))
            .filter(|call| !call.is_script_only && !is_stubbed && is_fetch(call));
        findings.extend(fetches.map(|call| {
            let next =
                "a run blocks that: allow its host in `egress.allow_hosts`, or add its module to `stubs.modules`";
            call.site
                .finding("this reaches outside the process while the agent loads, and is not stubbed".to_owned(), next)
        }));
        loading.extend(run.into_iter().filter(|_| !is_stubbed));
    }
    // Setting a key is all that some clients need to be ready.
    let targets = code.modules.iter().map(|module| code.program.top(module)).flat_map(|top| {
        top.block
            .statements
            .iter()
            .filter_map(move |statement| top.site(statement.target.as_ref()?).meaning().into_path())
    });
    modules.extend(targets.filter(|path| is_service(path)).map(|path| root(&path).to_owned()));
    let (modules, attributes) = (modules.into_iter().sorted().collect(), attributes.into_iter().sorted().collect());
    Stubs { modules, attributes, env: variables(code, &loading) }
}

/// One whose result a framework goes on to check, so that a stub would not do.
fn is_fetch(call: &Invocation) -> bool {
    const FETCHES: &str = "WebBaseLoader.load RecursiveUrlLoader.load SQLDatabase.from_uri hub.pull SimpleWebPageReader.load_data google.auth.default";
    let is_file = || call.site.argument(&["0"]).and_then(Site::text).is_some_and(|url| url.starts_with("sqlite"));
    FETCHES.split(' ').any(|tail| ends_in(&call.path, tail)) && !is_file()
}

/// A module that gives the agent no more than its connection: no prompt, no model, and nothing that is `needed`.
fn is_dispensable(code: &Code, module: &Module, needed: &[&Module]) -> bool {
    let holds = |other: &&Module| {
        std::ptr::eq(*other, module) || module.key().is_empty() || other.path.starts_with(&format!("{}/", module.key()))
    };
    let top = code.program.top(module);
    let is_prompt = |(statement, value): (&crate::python::Statement, Site)| {
        statement.assigned_name().is_some_and(|name| {
            is_for_model(name)
                || value.text().is_some_and(|text| {
                    text.split_whitespace().count() > 12 && !text.contains("FROM") && !text.contains("TABLE")
                })
        })
    };
    !needed.iter().any(holds)
        && !module.libraries().any(|library| Framework::of(&library).is_some())
        && !top.statements().any(is_prompt)
}

/// The library's function that it starts from.
fn replaceable(call: &Invocation) -> Option<String> {
    let known = CONNECTIONS.split_whitespace().find(|known| call.path.starts_with(known)).map(str::to_owned);
    known
        .or_else(|| Some(call.path.clone()).filter(|path| path.matches('.').count() == 1))
        .filter(|path| root(path) != "socket")
}

/// The variables that loading reads and has no default for.
fn variables<'a>(code: &Code<'a>, loading: &IndexSet<Scope<'a>>) -> IndexMap<String, String> {
    let (mut found, mut for_models) = (IndexMap::new(), HashSet::new());
    let is_model = |call: &&Invocation| Framework::of(&call.path).is_some();
    for (_, value) in code.calls.iter().filter(is_model).flat_map(|call| call.site.keywords()).filter(|(name, _)| {
        among(name, "api_key base_url api_base model model_id model_name azure_endpoint api_version client_args")
    }) {
        let parts = value.parts().into_iter().flat_map(|part| part.meaning().value().unwrap_or(part).parts());
        for_models.extend(parts.filter_map(variable_read).chain([value.node.last_name().to_uppercase()]));
    }
    let classes = code.scopes().filter(|scope| scope.is(Form::Class) && scope.is_top_level()).collect_vec();
    for scope in loading.iter().chain(&classes) {
        for site in
            scope.statements().filter(|(statement, _)| !statement.is_script_only).flat_map(|(_, value)| value.parts())
        {
            let is_number = site.callee().is_some_and(|callee| among(callee.source(), "int float"));
            let name = variable_read(if is_number { site.argument(&["0"]).unwrap_or(site) } else { site });
            name.into_iter()
                .for_each(|name| _ = found.entry(name).or_insert(if is_number { "int" } else { "str" }.to_owned()));
        }
    }
    let settings = loading.iter().flat_map(|scope| code.calls_in(*scope)).filter_map(|call| call.target);
    for class in settings.filter(|class| class.library_bases().iter().any(|base| base.ends_with(".BaseSettings"))) {
        let prefix = class
            .member("model_config")
            .value()
            .and_then(|config| config.keyword("env_prefix"))
            .or_else(|| class.member("Config").class()?.member("env_prefix").value());
        let prefix = prefix.and_then(Site::text).unwrap_or_default();
        let required = crate::types::stating_required(Types::default().fields(class))
            .into_iter()
            .filter(|(_, field)| field["required"] == true);
        found.extend(required.map(|(name, field)| {
            (format!("{prefix}{name}").to_uppercase(), field["type"].as_str().unwrap_or_default().to_owned())
        }));
    }
    let own = found.into_iter().filter(|(name, _)| !is_for_model(name) && !for_models.contains(name)).sorted();
    own.map(|(name, kind)| (name.clone(), stand_in(&name, &kind).to_owned())).collect()
}

fn variable_read(site: Site) -> Option<String> {
    let is_environment =
        || site.owner().is_some_and(|owner| owner.meaning().into_path().is_some_and(|path| path == "os.environ"));
    let name = match site.callee() {
        Some(_) if site.argument(&["1", "default"]).is_some() => None,
        Some(_) => site.argument(&["0"]).filter(|_| among(&site.called_path(), "os.getenv os.environ.get")),
        None => site.subscripts().pop().filter(|_| is_environment()),
    };
    // A switch that is merely looked for must stay off.
    let is_setting = |name: &String| {
        name.split('_')
            .any(|word| among(word, "URL URI DSN HOST PORT KEY TOKEN SECRET PASSWORD ENDPOINT SID CREDENTIALS"))
    };
    name?
        .text()
        .filter(|name| mockyard_spec::words::is_identifier(name) && (site.callee().is_none() || is_setting(name)))
}

fn stand_in(name: &str, kind: &str) -> &'static str {
    let has = |list: &str| name.split('_').any(|word| among(word, list));
    match has("URL URI DSN ENDPOINT") {
        _ if kind == "list" => "[]",
        _ if kind == "dict" => "{}",
        _ if among(kind, "int float bool") || has("PORT") => "1",
        true if has("REDIS") => "redis://stub.invalid",
        true if has("MONGO MONGODB") => "mongodb://stub.invalid",
        true if has("DATABASE DB POSTGRES PG DSN") => "postgresql://stub.invalid/stub",
        true => "https://stub.invalid",
        false => "stub",
    }
}
