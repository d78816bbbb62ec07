//! A handler for each tool whose rules nothing enforces, or whose result is only seeded.

use indexmap::IndexMap;
use mockyard_authoring::generated::Draft;
use mockyard_engine::{answer::ServedTool, star::function_name};
use mockyard_server::Rehearsal;
use mockyard_spec::{
    config::Mode,
    failure::{Exit, Failure},
    files,
    json::Object,
    shape::Shape,
    wire::AnsweredBy,
};
use serde::Deserialize;
use serde_json::json;

use super::{Authoring, Tried, described, told};
use crate::{
    generate::{
        cast::Situation,
        probe::{Prober, is_case},
    },
    rehearse,
};

const BRIEF: &str = r#"You write one function of a stateful mock, in Starlark, which answers an AI agent's tool as the real system would. It must enforce every business rule, and give each error case with exactly its message.

Write `def NAME(world, ARGUMENTS):`, with optional arguments last and defaulting to None. The arguments are already validated. Nest any helper inside it. It returns what `returns` describes, or else the record.
`world` has get(type, id) (a copy, or None), find(type, **equal), all(type) (a read-only dict by id), put(type, id, record), delete(type, id), new_id(type), now() (ISO 8601 text), notify(surface, payload) and context.
`fail(message, code = "...")` ends the call with an error, and undoes its writes.
Built in: sum, round, format, re, json, days_between(start, end), add_time(when, days = 0).
Starlark has no import, try, raise, while, class, `is`, `**`, chained comparison or generator expression.

Give tests too: at least one call that works, and one for each error case and each rule. A test's `state` is {type: {id: fields}}, laid over the default records; a new id needs every required field. A date may be relative, as "today-100d".
The form: {"code": "def ...", "tests": [{"args": {}, "state": {}, "context": {}, "error": null or "the message"}]}"#;

#[derive(Deserialize)]
struct Written {
    code: String,
    tests: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Test {
    args: Object,
    state: Object,
    context: Object,
    error: Option<String>,
}

fn needs_one(served: &ServedTool) -> bool {
    let is_unenforced = served.report.flags.iter().any(|flag| flag.contains("`business_rules`"));
    served.tool.mode == Mode::Mock && (is_unenforced || served.report.answered_by == AnsweredBy::Seeded)
}

impl Authoring<'_> {
    pub async fn handlers(
        &self,
        draft: &Draft,
        rehearsal: &Rehearsal,
        notes: &mut Vec<String>,
    ) -> Result<IndexMap<String, String>, Failure> {
        let mut functions = IndexMap::new();
        for served in rehearsal.revision.tools.values().filter(|served| needs_one(served)) {
            let (tool, name) = (&served.tool, function_name(&served.tool.name));
            let policies: Vec<&String> = self
                .inputs
                .policies
                .iter()
                .filter(|policy| policy.tool.as_ref() == Some(&tool.name))
                .map(|policy| &policy.rule)
                .collect();
            let about = format!(
                "{} {}",
                tool.descriptor.description.as_deref().unwrap_or(&tool.name),
                tool.descriptor.business_rules.join(" ")
            );
            let task = json!({ "function": name, "tool": described(served), "policies": policies, "world": self.world(rehearsal), "documents": self.passages(&about) });
            let check = async |written| self.try_handler(draft, served, written).await;
            let code = self.compose(&format!("the handler of `{}`", tool.name), BRIEF, task, notes, check).await?;
            functions.extend(code.map(|code| (name, code)));
        }
        Ok(functions)
    }

    async fn try_handler(&self, draft: &Draft, before: &ServedTool, Written { code, tests }: Written) -> Tried<String> {
        let (name, code) = (&before.tool.name, format!("{}\n", code.trim()));
        let top_level: Vec<&str> = code
            .lines()
            .filter(|line| line.starts_with(|letter: char| !letter.is_whitespace() && !"#)".contains(letter)))
            .collect();
        if !matches!(top_level[..], [only] if only.starts_with(&format!("def {}(", function_name(name)))) {
            return Ok(Err(format!("the code must be the one function `{}`, and nothing else", function_name(name))));
        }
        let mut contents = draft.without_suite();
        let others = draft.source(files::HANDLERS)?.map_or_default(|source| source.text);
        // It goes first, so that a fault's line is its own.
        contents.insert(files::HANDLERS, format!("{code}\n{others}").into());
        let rehearsal = match rehearse(&contents).await {
            Err(failure) if failure.exit == Exit::Invalid => {
                return Ok(Err(format!("it does not compile: {}", told(&failure))));
            }
            rehearsal => rehearsal?,
        };
        let (served, prober) =
            (&rehearsal.revision.tools[name], Prober::new(&rehearsal, self.inputs, self.request.seed)?);
        let (returns, usual) = (
            served.tool.returns.clone().and_then(|returns| Shape::of(returns).ok()),
            Situation::new(&prober.start, served, &[], 0, 0).context,
        );
        let (mut errors, mut has_worked, mut has_written) = (Vec::new(), false, false);
        for (Test { args, state, context, error }, number) in tests.into_iter().zip(1..) {
            let situation = Situation {
                args,
                state,
                context: usual.clone().into_iter().chain(context).collect(),
                ..Situation::default()
            };
            let trial = match prober.attempt(name, situation, 1).await? {
                Some(Ok(trial)) => trial,
                Some(Err(bug)) => return Ok(Err(bug)),
                None => return Ok(Err(format!("the `state` or `context` of test {number} does not fit the schemas"))),
            };
            match (&trial.outcome, error) {
                (Ok(result), None) => match returns.as_ref().map_or(Ok(()), |returns| returns.validate(result)) {
                    Ok(()) => (has_worked, has_written) = (true, has_written || trial.has_effect()),
                    Err(problem) => {
                        return Ok(Err(format!(
                            "in test {number} the result does not fit `returns`: {}",
                            problem.sentence("it")
                        )));
                    }
                },
                (Err(given), Some(expected))
                    if given.message.contains(&expected) && given.code != "invalid_arguments" =>
                {
                    errors.push(given.clone())
                }
                (Ok(_), Some(expected)) => {
                    return Ok(Err(format!("test {number} works, and should fail with {expected:?}")));
                }
                (Err(given), _) => return Ok(Err(format!("test {number} fails with {:?}", given.message))),
            }
        }
        // A status such as 401 or 500 is not a rule of the tool's.
        let cases = || served.tool.descriptor.error_cases.iter().filter(|case| case.status.is_none());
        let unshown =
            cases().filter(|case| !errors.iter().any(|error| is_case(case, error))).find_map(|case| case.text());
        Ok(match unshown {
            _ if !has_worked => Err("no test shows a call that works".to_owned()),
            _ if !has_written && !before.report.writes.is_empty() => {
                Err("no test changes a record, which this tool must".to_owned())
            }
            Some(message) => Err(format!("no test shows the error {message:?}")),
            None if errors.is_empty() && !served.tool.descriptor.business_rules.is_empty() => {
                Err("no test shows a rule being enforced".to_owned())
            }
            None => prober.explore(served).await?.bug.map_or(Ok(code), Err),
        })
    }
}
