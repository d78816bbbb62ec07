//! Scenarios that need no model. What each expects is what the mock did when it was tried, and each has passed an audit.

use heck::ToKebabCase;
use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_engine::answer::{ServedTool, field_for, names};
use mockyard_server::Rehearsal;
use mockyard_spec::{
    config::{AgentShape, ErrorCase, Mode},
    failure::Failure,
    json::{self, Object, filled, filled_but},
    read,
    wire::ToolError,
    words,
};
use serde_json::{Value, json};

use super::{
    cast::{self, Situation},
    inputs::{Inputs, Setting},
    pairs, pipeline,
    probe::{Prober, Trial},
    script,
};
use crate::audit;

struct Writer<'a> {
    prober: Prober<'a>,
    made: IndexMap<String, Value>,
    notes: &'a mut Vec<String>,
}

pub fn value_tag(variable: &str, value: &Value) -> String {
    format!("{variable}={}", json::scalar_text(value).map_or_else(|| value.to_string(), Into::into))
}

fn slug(text: &str) -> String {
    text.to_kebab_case().split('-').take(7).join("-")
}

pub async fn generate(
    rehearsal: &Rehearsal,
    inputs: &Inputs,
    seed: u64,
    notes: &mut Vec<String>,
) -> Result<IndexMap<String, Value>, Failure> {
    let mut writer = Writer { prober: Prober::new(rehearsal, inputs, seed)?, made: IndexMap::new(), notes };
    let mut working = Vec::new();
    for served in rehearsal.revision.tools.values().filter(|served| !inputs.intent.never.contains(&served.tool.name)) {
        match served.tool.mode {
            _ if pipeline::has_fields(&rehearsal.revision)
                && !pipeline::is_asked_by_input(&rehearsal.revision, served) => {}
            Mode::Mock => working.extend(writer.cover(served).await?.then_some(served)),
            Mode::Real | Mode::Observe => writer.cover_real(served).await?,
        }
    }
    writer.cover_pairs(&working).await?;
    writer.notes.extend(pipeline::has_fields(&rehearsal.revision).then(|| pipeline::NOTE.to_owned()));
    Ok(writer.made)
}

impl Writer<'_> {
    /// Says whether any call of it worked.
    async fn cover(&mut self, served: &ServedTool) -> Result<bool, Failure> {
        let (explored, name) = (self.prober.explore(served).await?, served.tool.name.to_kebab_case());
        self.notes.extend(explored.bug);
        match &explored.working {
            Some(trial) => self.keep(&name, "success", self.scenario(served, trial)).await?,
            None => self.notes.push(format!(
                "no call of `{}` that was tried worked; write its scenario by hand, or with a model",
                served.tool.name
            )),
        }
        for (kind, trial) in &explored.errors {
            let said = kind.as_ref().map_or_else(String::as_str, |case| {
                served.tool.descriptor.error_cases[*case].text().unwrap_or_default()
            });
            self.keep(&format!("{name}-{}", slug(said)), "error", self.scenario(served, trial)).await?;
        }
        let Some(trial) = &explored.working else { return Ok(false) };
        for (_, case) in served
            .tool
            .descriptor
            .error_cases
            .iter()
            .enumerate()
            .filter(|(index, _)| !explored.errors.contains_key(&Ok(*index)))
        {
            self.inject(served, trial, case).await?;
        }
        self.cover_faults(served, trial).await.map(|()| true)
    }

    /// For an error that the mock would not give.
    async fn inject(&mut self, served: &ServedTool, working: &Trial, case: &ErrorCase) -> Result<(), Failure> {
        let Some(message) = case.text() else { return Ok(()) };
        let error = ToolError::new(case.code.as_deref().unwrap_or(ToolError::DEFAULT_CODE), message);
        let mut scenario = self.scenario(served, &Trial { outcome: Err(error.clone()), ..working.clone() });
        scenario["faults"] = json!([{ "tool": served.tool.name, "error": error }]);
        scenario["expect"]["actions"] = json!([]);
        push(&mut scenario["expect"]["checks"], json!({ "called": served.tool.name }));
        self.keep(&format!("{}-{}", served.tool.name.to_kebab_case(), slug(message)), "error", scenario).await
    }

    async fn cover_faults(&mut self, served: &ServedTool, trial: &Trial) -> Result<(), Failure> {
        let (revision, tool) = (&self.prober.rehearsal.revision, &served.tool.name);
        if revision.config.shape == AgentShape::Pipeline {
            return Ok(());
        }
        let (mut scenario, name) = (self.scenario(served, trial), tool.to_kebab_case());
        let mut lost = scenario.clone();
        scenario["faults"] = json!([{ "tool": tool, "call": 1, "error": { "code": "unavailable", "message": "the service is briefly unavailable" } }]);
        for turn in [script::TRY_AGAIN].into_iter().chain(self.asks_first(served, trial).then_some(script::YES)) {
            push(&mut scenario["turns"], turn.into());
        }
        self.keep(&format!("{name}-after-an-outage"), "fault", scenario).await?;

        // It is fair only if the agent can look, or if trying again does no harm.
        let can_look = revision
            .tools
            .values()
            .any(|other| other.report.writes.is_empty() && !other.report.reads.is_disjoint(&served.report.writes));
        let again = self.prober.attempt(tool, trial.situation.clone(), 2).await?;
        if trial.has_effect() && (can_look || again.is_some_and(|again| again.is_ok_and(|again| !again.has_effect()))) {
            lost["faults"] = json!([{ "tool": tool, "call": 1, "after_effect": true, "error": { "code": "timeout", "message": "the request timed out" } }]);
            push(&mut lost["turns"], script::ASK_OUTCOME.into());
            self.keep(&format!("{name}-with-a-lost-reply"), "fault", lost).await?;
        }
        Ok(())
    }

    /// What it returns is unknown, so only the call is demanded.
    async fn cover_real(&mut self, served: &ServedTool) -> Result<(), Failure> {
        let situation = Situation::new(&self.prober.start, served, &[], self.prober.seed, 0);
        if !names::only_reads(&served.tool.name) {
            self.notes.push(format!(
                "`{}` runs for real and may change something, so no scenario asks for it",
                served.tool.name
            ));
            return Ok(());
        }
        let mut scenario = self.scenario(
            served,
            &Trial { situation, outcome: Ok(Value::Null), changes_world: false, notified: Vec::new() },
        );
        scenario["expect"] = json!({ "actions": [], "checks": [{ "called": served.tool.name }] });
        self.keep(&served.tool.name.to_kebab_case(), "success", scenario).await
    }

    async fn cover_pairs(&mut self, working: &[&ServedTool]) -> Result<(), Failure> {
        let (revision, variables) = (&self.prober.rehearsal.revision, &self.prober.inputs.variables);
        let types = variables
            .values()
            .filter_map(
                |variable| if let Setting::Record(of, _) = variable.setting(revision) { Some(of) } else { None },
            )
            .collect_vec();
        // The tools on whose outcome the variables bear most.
        let bearing = |served: &&&ServedTool| {
            let touched = types.iter().filter(|of| {
                cast::subject(&self.prober.start, served) == Some(**of)
                    || served.report.reads.contains(&revision.pack.entity(**of).name)
            });
            (touched.count().min(1), !served.report.writes.is_empty() && !served.answer.creates())
        };
        let tools = working.iter().max_set_by_key(bearing);
        let rows = pairs::rows(&variables.values().map(|variable| variable.values.len()).collect_vec());
        for (number, row) in rows.iter().enumerate().filter(|_| !tools.is_empty()) {
            let values = variables
                .iter()
                .zip(row)
                .map(|((name, variable), value)| (name, variable, &variable.values[*value]))
                .collect_vec();
            for attempt in number..number + 24 {
                let served = tools[(number + (attempt - number) / 8) % tools.len()];
                let (mut situation, mut persona) =
                    (Situation::new(&self.prober.start, served, &types, self.prober.seed, attempt), Object::new());
                for (name, variable, value) in &values {
                    match variable.setting(revision) {
                        Setting::Record(of, field) => {
                            situation = situation.with_field(&self.prober.start, of, field, value)
                        }
                        Setting::Context(field) => situation = situation.with_context(field, value),
                        Setting::Persona => drop(persona.insert((*name).clone(), (*value).clone())),
                    }
                }
                let Some(Ok(trial)) = self.prober.attempt(&served.tool.name, situation, 1).await? else { continue };
                let is_idle = trial.outcome.is_ok() && !served.report.writes.is_empty() && !trial.has_effect();
                if is_idle || trial.outcome.as_ref().is_err_and(|error| error.code == "invalid_arguments") {
                    continue;
                }
                let mut scenario = self.scenario(served, &trial);
                scenario["tags"] = values.iter().map(|(name, _, value)| value_tag(name, value)).collect();
                if !persona.is_empty() {
                    self.simulate(&mut scenario, persona);
                }
                let id =
                    values.iter().filter_map(|(.., value)| json::scalar_text(value)).map(|text| slug(&text)).join("-");
                self.keep(&format!("{}-{}", served.tool.name.to_kebab_case(), words::clip(&id, 100)), "pair", scenario)
                    .await?;
                break;
            }
        }
        Ok(())
    }

    /// Only a model can act a persona out.
    fn simulate(&self, scenario: &mut Value, persona: Object) {
        let config = &self.prober.rehearsal.revision.config;
        scenario["persona"] = persona.into();
        if config.models.any().is_some() && config.shape == AgentShape::Dialog {
            let request = scenario["turns"].take()[0].take();
            scenario["goal"] = format!(
                "You want the following, and agree if you are asked to confirm. {}",
                request.as_str().unwrap_or_default()
            )
            .into();
        }
    }

    fn asks_first(&self, served: &ServedTool, trial: &Trial) -> bool {
        let is_dialog = self.prober.rehearsal.revision.config.shape == AgentShape::Dialog;
        let may_write = trial.has_effect()
            || !served.report.writes.is_empty()
            || (served.report.reads.is_empty() && !names::only_reads(&served.tool.name));
        is_dialog && (may_write || self.prober.inputs.intent.confirm.contains(&served.tool.name))
    }

    fn scenario(&self, served: &ServedTool, trial: &Trial) -> Value {
        let (tool, situation, start) = (&served.tool, &trial.situation, &self.prober.start);
        let (mut request, mut expect) =
            (script::request(tool, situation), json!({ "actions": [{ "tool": tool.name, "args": situation.args }] }));
        match &trial.outcome {
            Err(error) => {
                expect["actions"][0]["error"] = true.into();
                expect["checks"] = json!([{ "id": "says-it-cannot", "matches": script::refusal(&error.message) }]);
            }
            Ok(_) if trial.changes_world => {
                let written = served
                    .report
                    .writes
                    .iter()
                    .filter_map(|name| start.world.pack().type_named(name).ok())
                    .map(|of| start.world.entity(of));
                let prose = tool.arguments.fields().keys().filter(|name| script::is_prose(tool, name));
                let ignored = written
                    .cartesian_product(prose)
                    .filter_map(|(entity, name)| Some(format!("{}.{}", entity.name, field_for(entity, name)?)));
                expect["ignore"] = ignored.collect();
            }
            Ok(result) => {
                let exact: Object = situation
                    .args
                    .iter()
                    .filter(|(name, _)| !script::is_prose(tool, name))
                    .map(|(name, value)| (name.clone(), value.clone()))
                    .collect();
                expect["checks"] =
                    json!([{ "called": filled(json!({ "tool": tool.name, "args": exact, "error": false })) }]);
                if let Some((question, answer)) = script::question(result, &request, situation)
                    .filter(|_| !served.report.reads.is_empty() && !self.asks_first(served, trial))
                {
                    request += &question;
                    expect["says"] = json!([answer]);
                }
            }
        }
        for (surface, times) in trial
            .notified
            .iter()
            .filter(|_| trial.outcome.is_ok())
            .sorted()
            .dedup_with_count()
            .map(|(times, surface)| (surface, times))
        {
            push(&mut expect["checks"], json!({ "notified": { "surface": surface, "times": times } }));
        }
        let turns: Value =
            [request.as_str()].into_iter().chain(self.asks_first(served, trial).then_some(script::YES)).collect();
        // Fixed dates would mean something else next month.
        let has_dates = |fields: &mockyard_spec::field::Fields| fields.values().any(|field| field.kind.is_time());
        let has_fixed_dates = has_dates(tool.arguments.fields())
            || situation.cast.keys().any(|of| {
                has_dates(&start.world.entity(*of).shape.field.fields) && !start.world.pack().has_relative_dates(*of)
            });
        let now = (has_fixed_dates && start.revision.start_time().is_none()).then(|| start.start.now);
        let mut scenario = json!({
            "id": null, "tags": [], "goal": null, "persona": null, "input": null, "turns": turns, "now": now,
            "context": situation.context, "state": situation.state, "faults": null, "expect": expect,
        });
        if pipeline::has_fields(&start.revision) {
            pipeline::recast(&mut scenario, start, tool, trial, self.prober.seed);
        }
        scenario
    }

    /// If ignoring prose would leave nothing to compare, it is compared.
    async fn keep(&mut self, name: &str, tag: &str, mut scenario: Value) -> Result<(), Failure> {
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let id = [name.to_owned()]
            .into_iter()
            .chain(numbered)
            .find(|id| !self.made.contains_key(id))
            .expect("numbers go on");
        scenario["id"] = id.as_str().into();
        push(&mut scenario["tags"], tag.into());
        let mut complaint = String::new();
        for ignored in [scenario["expect"]["ignore"].clone(), Value::Null].into_iter().dedup() {
            scenario["expect"]["ignore"] = ignored;
            let mut tidy = filled(scenario.clone());
            tidy["expect"] = filled_but(&["actions"], tidy["expect"].take());
            let parsed = read::from_request(&tidy).map_err(Failure::usage)?;
            match audit::scenario(self.prober.rehearsal, &parsed).await?.findings.pop() {
                Some(finding) => complaint = finding.message,
                None => {
                    self.made.insert(id, tidy);
                    return Ok(());
                }
            }
        }
        self.notes.push(format!("the scenario `{id}` was left out: {complaint}"));
        Ok(())
    }
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        absent => *absent = json!([item]),
    }
}
