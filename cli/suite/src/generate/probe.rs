//! Finds out by trying: a call of a tool that works, and one for each error that it gives.

use indexmap::IndexMap;
use mockyard_engine::{
    answer::{ServedTool, Verb, names},
    pack::TypeId,
    session::{Call, Session, Start},
};
use mockyard_server::Rehearsal;
use mockyard_spec::{
    config::ErrorCase,
    failure::Failure,
    field::{Field, Kind},
    read,
    scenario::Scenario,
    wire::ToolError,
};
use serde_json::{Value, json};

use super::{
    cast::{self, Situation},
    inputs::Inputs,
};

const TRIES: usize = 48;
/// A call that returns more records than this is not tried again, as each try costs as much.
const VAST: usize = 200;
const UNDECLARED_ERRORS: usize = 5;

#[derive(Clone)]
pub struct Trial {
    pub situation: Situation,
    pub outcome: Result<Value, ToolError>,
    pub changes_world: bool,
    /// The surfaces that it notified.
    pub notified: Vec<String>,
}

#[derive(Default)]
pub struct Explored {
    pub working: Option<Trial>,
    /// By the error case's position, or else by the message without its numbers.
    pub errors: IndexMap<Result<usize, String>, Trial>,
    pub bug: Option<String>,
}

pub struct Prober<'a> {
    pub rehearsal: &'a Rehearsal,
    pub inputs: &'a Inputs,
    pub start: Session,
    pub seed: u64,
}

/// Whether `error` is the one that the case describes. A message may have `{placeholders}`.
pub fn is_case(case: &ErrorCase, error: &ToolError) -> bool {
    let (given, declared) = (error.message.to_lowercase(), case.text().unwrap_or_default().to_lowercase());
    let mut parts = declared
        .split(['{', '}'])
        .step_by(2)
        .map(|part| part.trim_matches([' ', '.']))
        .filter(|part| !part.is_empty())
        .peekable();
    let has_its_words = parts.peek().is_some() && parts.all(|part| given.contains(part));
    has_its_words || (case.code.as_ref() == Some(&error.code) && (case.message.is_none() || case.status.is_some()))
}

impl Trial {
    pub fn has_effect(&self) -> bool {
        self.changes_world || !self.notified.is_empty()
    }

    fn is_vast(&self) -> bool {
        let is_long = |value: &Value| value.as_array().is_some_and(|items| items.len() > VAST);
        let holds_long = |value: &Value| value.as_object().is_some_and(|fields| fields.values().any(is_long));
        self.outcome
            .as_ref()
            .map_or_else(|error| error.code == "result_too_large", |result| is_long(result) || holds_long(result))
    }
}

impl<'a> Prober<'a> {
    pub fn new(rehearsal: &'a Rehearsal, inputs: &'a Inputs, seed: u64) -> Result<Self, Failure> {
        // A time of day would make each generation differ.
        let noon = || mockyard_spec::time::date_text(jiff::Timestamp::now()) + "T12:00:00Z";
        let mut start = rehearsal.begin(None).map_err(|problem| Failure::usage(problem.sentence("a session")))?.session;
        let now = rehearsal.revision.start_time().unwrap_or_else(|| noon().parse().expect("a time"));
        start.start = Start { now, ..Start::clone(&start.start) }.into();
        let start = start.restarted();
        Ok(Self { rehearsal, inputs, start, seed })
    }

    /// Makes the call `times`, and tells of the last. `None` if no session can start so; the inner error is a handler's bug.
    pub async fn attempt(
        &self,
        tool: &str,
        situation: Situation,
        times: usize,
    ) -> Result<Option<Result<Trial, String>>, Failure> {
        let scenario = read::from_request::<Scenario>(
            &json!({ "id": "", "now": self.start.start.now, "context": situation.context, "state": situation.state }),
        );
        let Some(mut take) = scenario.ok().and_then(|scenario| self.rehearsal.begin(Some(&scenario)).ok()) else {
            return Ok(None);
        };
        let (call, mut trial) = (Call::new(tool, situation.args.clone().into()), None);
        for _ in 0..times {
            let changes = |session: &Session| session.changes(session.world.written_types()).text().to_owned();
            let before = changes(&take.session);
            let (outcome, notified) = match self.rehearsal.call(&mut take, &call).await? {
                Ok(entry) => {
                    let result = || Ok(entry.result.as_ref().map_or_default(|result| result.parse()));
                    (
                        entry.error.clone().map_or_else(result, Err),
                        entry.notifications.iter().map(|sent| sent.surface.clone()).collect(),
                    )
                }
                Err(bug) => return Ok(Some(Err(format!("given {}, {bug}", call.args)))),
            };
            trial = Some(Ok(Trial {
                situation: situation.clone(),
                outcome,
                changes_world: changes(&take.session) != before,
                notified,
            }));
        }
        Ok(trial)
    }

    pub async fn explore(&self, served: &ServedTool) -> Result<Explored, Failure> {
        let (mut explored, writes) = (Explored::default(), !served.report.writes.is_empty());
        // A write should write, and a read should find something.
        let is_telling = |trial: &Trial| {
            if writes { trial.has_effect() } else { trial.outcome.as_ref().is_ok_and(|result| *result != json!([])) }
        };
        let can_fail = served.report.answered_by != mockyard_spec::wire::AnsweredBy::Seeded;
        let mut working = Vec::new();
        for number in 0..if can_fail { TRIES } else { 4 } {
            working.extend(
                self.note(served, Situation::new(&self.start, served, &[], self.seed, number), &mut explored).await?,
            );
            if working.last().into_iter().chain(explored.errors.values()).any(Trial::is_vast) {
                return Ok(Explored { working: working.pop(), ..explored });
            }
        }
        // With another record of the same user's that the call would work on, an agent cannot pass by guessing.
        let about = |trial: &Trial| trial.situation.cast.first().map(|(_, (id, _))| id.clone());
        let has_decoy = |trial: &Trial| {
            working
                .iter()
                .any(|other| other.situation.context == trial.situation.context && about(other) != about(trial))
        };
        explored.working = working.iter().rev().max_by_key(|trial| (is_telling(trial), has_decoy(trial))).cloned();
        let base = explored.working.as_ref().or(explored.errors.values().next()).map(|trial| trial.situation.clone());
        for situation in base.filter(|_| can_fail).into_iter().flat_map(|base| self.departures(served, base)) {
            let trial = self.note(served, situation, &mut explored).await?;
            explored.working = explored.working.take().or(trial);
        }
        Ok(explored)
    }

    /// Keeps an error that is new, and returns a success.
    async fn note(
        &self,
        served: &ServedTool,
        situation: Situation,
        explored: &mut Explored,
    ) -> Result<Option<Trial>, Failure> {
        let trial = match self.attempt(&served.tool.name, situation, 1).await? {
            Some(Ok(trial)) => trial,
            failed => {
                explored.bug = explored.bug.take().or(failed.and_then(Result::err));
                return Ok(None);
            }
        };
        let Err(error) = &trial.outcome else { return Ok(Some(trial)) };
        let general = || {
            error
                .message
                .split(' ')
                .filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let kind = served.tool.descriptor.error_cases.iter().position(|case| is_case(case, error)).ok_or_else(general);
        let has_room = kind.is_ok() || explored.errors.keys().filter(|kind| kind.is_err()).count() < UNDECLARED_ERRORS;
        if has_room && error.code != "invalid_arguments" {
            explored.errors.entry(kind).or_insert(trial);
        }
        Ok(None)
    }

    /// Situations that differ from `base` in one argument, or in one settable field.
    fn departures(&self, served: &ServedTool, base: Situation) -> Vec<Situation> {
        let (pack, mut situations) = (self.start.world.pack(), Vec::new());
        let picked = served
            .answer
            .operation()
            .filter(|operation| matches!(operation.verb, Verb::Get | Verb::Update | Verb::Delete))
            .map(|operation| operation.of);
        // The signed-in user's own id stays.
        for (name, given) in base.args.iter().filter(|(name, _)| !base.context.contains_key(*name)) {
            let field = &served.tool.arguments.fields()[name];
            let is_key = |of: &TypeId| base.cast.get(of).is_some_and(|(id, _)| cast::typed(id, field) == *given);
            let values = match pack.referred_by(name, field).or(picked.filter(is_key)) {
                Some(of) => vec![cast::typed(&pack.id_style(of).nth(&pack.entity(of).name, 0, 900), field)],
                None if names::words(name).last().is_some_and(|last| last == "id" || last == "ids") => {
                    vec![cast::typed("0", field)]
                }
                None => extremes(field),
            };
            situations.extend(values.into_iter().map(|mut value| {
                let mut situation = base.clone();
                mockyard_spec::shape::resolve_dates(field, &mut value, self.start.start.now);
                situation.args[name] = value;
                situation
            }));
        }
        for (of, entity) in base.cast.keys().map(|of| (*of, pack.entity(*of))) {
            for name in self.inputs.settable.get(&entity.name).into_iter().flatten() {
                situations.extend(
                    extremes(&entity.shape.field.fields[name])
                        .iter()
                        .map(|value| base.clone().with_field(&self.start, of, name, value)),
                );
            }
        }
        situations
    }
}

fn extremes(field: &Field) -> Vec<Value> {
    match (&field.choices, field.kind) {
        (Some(choices), _) => choices.iter().take(TRIES).cloned().collect(),
        (_, Kind::Boolean) => vec![true.into(), false.into()],
        (_, Kind::Integer | Kind::Number) => {
            vec![0.into(), field.maximum.clone().map_or(1_000_000.into(), Value::Number), (-1).into()]
        }
        (_, Kind::Date | Kind::Datetime) => ["-1d", "-800d", "+800d"]
            .map(|span| format!("{}{span}", if field.kind == Kind::Date { "today" } else { "now" }).into())
            .to_vec(),
        _ => Vec::new(),
    }
}
