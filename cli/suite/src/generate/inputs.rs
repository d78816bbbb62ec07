//! The five input files. One that is missing, or still as it was drafted, is drafted from the config.

use heck::ToKebabCase;
use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_authoring::{generated::Draft, yaml};
use mockyard_engine::{answer::names, pack::TypeId, revision::Revision};
use mockyard_spec::{
    diagnostic::Diagnostics,
    failure::Failure,
    field::{Field, Kind},
    json::{Object, Problem},
    read::Place,
    shape::{Reading, Shape},
    words,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

const PRD: &str = "simulation_prd.md";
/// More would multiply the scenarios; the file takes any number.
const DRAFTED_VARIABLES: usize = 4;
const DRAFTED_VALUES: usize = 6;

pub struct Inputs {
    pub prd: String,
    pub variables: IndexMap<String, Variable>,
    /// The fields that a scenario may set, by entity type.
    pub settable: IndexMap<String, Vec<String>>,
    pub intent: Intent,
    pub policies: Vec<Policy>,
}

#[derive(Deserialize)]
pub struct Variable {
    pub values: Vec<Value>,
    /// `TYPE.FIELD` or `context.FIELD`. Without it, the value goes to the persona.
    sets: Option<String>,
}

pub enum Setting<'a> {
    Record(TypeId, &'a str),
    Context(&'a str),
    Persona,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Intent {
    pub confirm: Vec<String>,
    pub never: Vec<String>,
    pub own: Vec<String>,
    pub grounded: Vec<String>,
    pub ignore: Vec<String>,
    pub judge: IndexMap<String, String>,
}

#[derive(Deserialize)]
pub struct Policy {
    pub id: String,
    pub rule: String,
    pub tool: Option<String>,
    /// The message with which the tool enforces it.
    pub error: Option<String>,
}

impl Variable {
    pub fn setting(&self, revision: &Revision) -> Setting<'_> {
        match self.sets.as_deref().and_then(|place| place.split_once('.')) {
            Some((name, field)) => {
                revision.pack.type_named(name).map_or(Setting::Context(field), |of| Setting::Record(of, field))
            }
            None => Setting::Persona,
        }
    }
}

struct Reader<'a> {
    draft: &'a mut Draft,
    notes: &'a mut Vec<String>,
}

impl Reader<'_> {
    fn text(&mut self, name: &str, drafted: impl FnOnce() -> String) -> Result<mockyard_spec::read::Source, Failure> {
        if self.draft.may_replace(name) {
            self.draft.put_file(name, drafted());
        }
        Ok(self.draft.source(name)?.expect("it was there, or has been drafted"))
    }

    fn read<T: DeserializeOwned + Default>(
        &mut self,
        name: &str,
        head: &str,
        drafted: Value,
        check: impl FnOnce(&mut T) -> Result<(), Problem>,
    ) -> Result<T, Failure> {
        let source = self.text(name, || yaml::document(head, &drafted))?;
        let (document, mut found) = (source.whole(), Diagnostics::default());
        let root: Place = document.root();
        let read = found
            .take(document.yaml())
            .and_then(|value| if value.is_null() { Some(T::default()) } else { root.read(&value, &mut found) });
        let read = read
            .and_then(|mut read| found.take(check(&mut read).map(|()| read).map_err(|problem| root.problem(&problem))));
        let found = found.into_vec();
        self.notes.extend(found.iter().map(|warning| format!("{name}: {}", warning.message)));
        read.ok_or_else(|| {
            Failure::invalid_files(found)
                .hint(format!("docs/generate.md has its form; if {name} is deleted, a new one is drafted"))
        })
    }
}

fn all_known<'a>(
    listed: &[String],
    kind: &str,
    names: impl Iterator<Item = &'a String> + Clone,
) -> Result<(), Problem> {
    listed.iter().enumerate().try_for_each(|(index, name)| {
        Problem::unless_known(name, kind, names.clone()).map_err(|problem| problem.under(index))
    })
}

impl Inputs {
    pub fn read_or_draft(draft: &mut Draft, revision: &Revision, notes: &mut Vec<String>) -> Result<Self, Failure> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Policies {
            policies: Vec<Policy>,
        }
        let (mut reader, pack, config) = (Reader { draft, notes }, &revision.pack, &revision.config);
        let prd = reader.text(PRD, || draft_prd(revision))?.text;

        let head = "# The fields that a generated scenario may set, by entity type.\n";
        let settable = reader.read(
            "scenario_state_schema.yaml",
            head,
            draft_settable(revision),
            |settable: &mut IndexMap<String, Vec<String>>| {
                settable.iter().try_for_each(|(name, fields)| {
                    let of = pack
                        .type_named(name)
                        .map_err(|unknown| Problem::new(format!("is an {unknown}")).under(name))?;
                    all_known(fields, "field", pack.entity(of).shape.field.fields.keys())
                        .map_err(|problem| problem.under(name))
                })
            },
        )?;
        let head = "# What varies. Each pair of values meets in some scenario.\n# `sets` is TYPE.FIELD or context.FIELD; without it, the value goes to the persona.\n";
        let variables = reader.read(
            "scenario_variables.yaml",
            head,
            draft_variables(revision, &settable),
            |variables: &mut IndexMap<String, Variable>| {
                variables.iter_mut().try_for_each(|(name, variable)| {
                    check_variable(variable, revision, &settable).map_err(|problem| problem.under(name))
                })
            },
        )?;
        let head = "# What to grade in every scenario, besides its own outcome.\n# confirm: tools that need the user's yes. never: forbidden tools. own: context fields that a call must not\n# depart from. grounded: detectors. ignore: fields not compared. judge: a sentence for each rubric, by id.\n";
        let intent = reader.read("eval_intent.yaml", head, draft_intent(revision), |intent: &mut Intent| {
            all_known(&intent.confirm, "tool", revision.tools.keys()).map_err(|problem| problem.under("confirm"))?;
            all_known(&intent.never, "tool", revision.tools.keys()).map_err(|problem| problem.under("never"))?;
            all_known(&intent.own, "context field", config.agent_context.fields.keys())
                .map_err(|problem| problem.under("own"))?;
            all_known(&intent.grounded, "detector", config.closed_class_detectors.keys())
                .map_err(|problem| problem.under("grounded"))
        })?;
        let head = "# The rules that the agent must keep. `error` is the message with which `tool` enforces one.\n";
        let Policies { policies } =
            reader.read("policies_config.yaml", head, draft_policies(revision), |Policies { policies }| {
                policies.iter().enumerate().try_for_each(|(index, policy)| {
                    let is_repeated = policies[..index].iter().any(|earlier| earlier.id == policy.id);
                    let tool = policy
                        .tool
                        .iter()
                        .try_for_each(|tool| Problem::unless_known(tool, "tool", revision.tools.keys()))
                        .map_err(|problem| problem.under("tool"));
                    let id =
                        if is_repeated { Err(Problem::new("is an earlier policy's too").under("id")) } else { Ok(()) };
                    tool.and(id).map_err(|problem| problem.under(index).under("policies"))
                })
            })?;
        Ok(Self { prd, variables, settable, intent, policies })
    }
}

fn check_variable(
    variable: &mut Variable,
    revision: &Revision,
    settable: &IndexMap<String, Vec<String>>,
) -> Result<(), Problem> {
    if variable.values.is_empty() {
        return Err(Problem::new("is empty").under("values"));
    }
    let Some(place) = &variable.sets else { return Ok(()) };
    let of_records =
        settable.iter().flat_map(|(name, fields)| fields.iter().map(move |field| format!("{name}.{field}")));
    let places: Vec<String> =
        of_records.chain(revision.context.field.fields.keys().map(|field| format!("context.{field}"))).collect();
    Problem::unless_known(place, "settable field", places.iter()).map_err(|problem| problem.under("sets"))?;
    let field = match variable.setting(revision) {
        Setting::Record(of, name) => revision.pack.entity(of).shape.field.fields[name].clone(),
        Setting::Context(name) => revision.context.field.fields[name].clone(),
        Setting::Persona => return Ok(()),
    };
    // A date may be relative, which its scenario's start settles.
    let shape = Shape::of(if field.kind.is_time() { Field::default() } else { field })?;
    variable.values.iter_mut().enumerate().try_for_each(|(index, value)| {
        shape.admit(value, Reading::YAML).map_err(|problem| problem.under(index).under("values"))
    })
}

fn draft_prd(revision: &Revision) -> String {
    let line = |(name, served): (&String, &mockyard_engine::answer::ServedTool)| {
        let description = served.tool.descriptor.description.as_deref().and_then(|text| text.lines().next());
        format!("- `{name}`{}\n", description.map_or_default(|text| format!(": {}", words::markdown(text))))
    };
    let title = words::markdown(revision.config.project.as_deref().unwrap_or("The agent"));
    let tools: String = revision.tools.iter().map(line).collect();
    format!(
        "# {title}\n\nSay here what the agent is for, who talks to it, and what a good outcome is.\n\n## What it can do\n\n{tools}"
    )
}

fn draft_settable(revision: &Revision) -> Value {
    let pack = &revision.pack;
    let of_type = |of: TypeId| {
        let entity = pack.entity(of);
        let is_state = |(name, field): &(&String, &Field)| {
            let has_states = field.choices.is_some()
                || field.kind == Kind::Boolean
                || field.kind.is_numeric()
                || field.kind.is_time();
            has_states && !entity.is_id_field(name) && pack.referred_by(name, field).is_none()
        };
        let fields: Vec<&String> = entity.shape.field.fields.iter().filter(is_state).map(|(name, _)| name).collect();
        (!fields.is_empty()).then(|| (entity.name.clone(), json!(fields)))
    };
    pack.types().filter_map(of_type).collect()
}

fn draft_variables(revision: &Revision, settable: &IndexMap<String, Vec<String>>) -> Value {
    let pack = &revision.pack;
    let of_context = revision.context.field.fields.iter().map(|(name, field)| ("context", name, field));
    let is_read = |name: &String| {
        revision.tools.values().any(|served| {
            served.report.reads.contains(name) || (served.report.writes.contains(name) && !served.answer.creates())
        })
    };
    let of_records = settable
        .iter()
        .filter(|(name, _)| is_read(name))
        .filter_map(|(name, fields)| Some((pack.entity(pack.type_named(name).ok()?), fields)));
    let of_records = of_records.flat_map(|(entity, fields)| {
        fields.iter().map(|name| (entity.name.as_str(), name, &entity.shape.field.fields[name]))
    });
    let variable = |(holder, name, field): (&str, &String, &Field)| {
        let values =
            field.choices.clone().or_else(|| (field.kind == Kind::Boolean).then(|| vec![true.into(), false.into()]))?;
        let own_name = if holder == "context" { name.clone() } else { format!("{holder}_{name}") };
        (2..=DRAFTED_VALUES)
            .contains(&values.len())
            .then(|| (own_name, json!({ "values": values, "sets": format!("{holder}.{name}") })))
    };
    of_context.chain(of_records).filter_map(variable).take(DRAFTED_VARIABLES).collect()
}

fn draft_intent(revision: &Revision) -> Value {
    let config = &revision.config;
    let is_own = |(name, field): &(&String, &Field)| {
        revision.pack.referred_by(name, field).is_some()
            && revision.tools.values().any(|served| served.tool.arguments.fields().contains_key(*name))
    };
    json!({
        "confirm": config.tools.iter().filter(|(_, tool)| tool.needs_approval).map(|(name, _)| name).collect_vec(),
        "never": [],
        "own": revision.context.field.fields.iter().filter(is_own).map(|(name, _)| name).collect_vec(),
        "grounded": config.closed_class_detectors.keys().collect_vec(),
        "ignore": [],
        "judge": {},
    })
}

/// A rule goes with the error case that has most of its words, leaving out those that all of the tool's have.
fn draft_policies(revision: &Revision) -> Value {
    let mut policies = Vec::new();
    for tool in revision.tools.values().map(|served| &served.tool) {
        let telling = |text: &str| {
            names::words(text)
                .into_iter()
                .filter(|word| word.len() > 2 && !tool.name.contains(word.as_str()) && word != "the")
                .unique()
                .collect_vec()
        };
        for (rule, number) in tool.descriptor.business_rules.iter().zip(1..) {
            let mut policy = Object::from_iter([
                ("id".to_owned(), format!("{}-{number}", tool.name.to_kebab_case()).into()),
                ("rule".to_owned(), rule.as_str().into()),
                ("tool".to_owned(), tool.name.as_str().into()),
            ]);
            let shared = |case: &&mockyard_spec::config::ErrorCase| {
                let said = telling(&case.when.iter().chain(&case.message).join(" "));
                telling(rule).iter().filter(|word| said.contains(word)).count()
            };
            if let [case] =
                tool.descriptor.error_cases.iter().filter(|case| shared(case) > 0).max_set_by_key(shared)[..]
            {
                policy.extend(case.text().map(|text| ("error".to_owned(), text.into())));
            }
            policies.push(policy);
        }
    }
    json!({ "policies": policies })
}
