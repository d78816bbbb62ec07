//! Which scenarios exercise each tool, error case and policy. It is measured, so the user's own scenarios count too.

use indexmap::IndexMap;
use itertools::Itertools;
use mockyard_server::Rehearsal;
use mockyard_spec::{config::ErrorCase, eval::Rule, failure::Failure, scenario::Scenario, wire::ToolError, words};
use serde::Serialize;

use super::{inputs::Inputs, pairs, probe::is_case, scenarios::value_tag};

#[derive(Serialize)]
pub struct Coverage {
    pub tools: Vec<Row>,
    pub error_cases: Vec<Row>,
    pub policies: Vec<Row>,
    /// Of variables' values: how many meet in a scenario, and how many there are.
    pub pairs: (usize, usize),
}

#[derive(Serialize)]
pub struct Row {
    pub name: String,
    pub scenarios: Vec<String>,
    /// The mock never gives this error, so a fault stands in for it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_injected: bool,
}

/// One scenario's use of a tool.
struct Use<'a> {
    scenario: &'a Scenario,
    error: Option<ToolError>,
    is_injected: bool,
}

pub fn policy_tag(id: &str) -> String {
    format!("policy:{id}")
}

fn row<'a>(name: String, uses: impl Iterator<Item = &'a Use<'a>>) -> Row {
    let uses = uses.collect_vec();
    let only_injected = !uses.is_empty() && uses.iter().all(|one| one.is_injected);
    Row { name, scenarios: uses.iter().map(|one| one.scenario.id.clone()).unique().collect(), only_injected }
}

impl Coverage {
    pub(super) async fn of(rehearsal: &Rehearsal, inputs: &Inputs) -> Result<Self, Failure> {
        let mut uses: IndexMap<&str, Vec<Use>> =
            rehearsal.revision.tools.keys().map(|name| (name.as_str(), Vec::new())).collect();
        for scenario in rehearsal.scenarios.values() {
            let mut note = |tool: &str, error, is_injected| {
                if let Some(uses) = uses.get_mut(tool) {
                    uses.push(Use { scenario, error, is_injected });
                }
            };
            let Ok(mut take) = rehearsal.begin(Some(scenario)) else { continue };
            for call in
                scenario.expect.actions.iter().flatten().filter_map(|action| rehearsal.revision.mock_call(action))
            {
                note(
                    &call.tool,
                    rehearsal.call(&mut take, &call).await?.ok().and_then(|entry| entry.error.clone()),
                    false,
                );
            }
            scenario.faults.iter().for_each(|fault| note(&fault.tool, fault.error.clone(), true));
            for (_, rule) in rehearsal.evals.rules(scenario) {
                if let Rule::Called(pattern) = rule {
                    note(&pattern.tool, None, false);
                }
            }
        }

        let giving = |tool: &str, case: ErrorCase| {
            uses.get(tool)
                .into_iter()
                .flatten()
                .filter(move |one| one.error.as_ref().is_some_and(|error| is_case(&case, error)))
        };
        let cases = rehearsal
            .revision
            .tools
            .iter()
            .flat_map(|(name, served)| served.tool.descriptor.error_cases.iter().map(move |case| (name, case)));
        let policy = |policy: &super::inputs::Policy| {
            let case = ErrorCase { message: policy.error.clone(), ..ErrorCase::default() };
            let mut row = row(
                format!("{}: {}", policy.id, policy.rule),
                giving(policy.tool.as_deref().unwrap_or_default(), case),
            );
            let tagged = rehearsal
                .scenarios
                .values()
                .filter(|scenario| scenario.tags.contains(&policy_tag(&policy.id)))
                .map(|scenario| scenario.id.clone());
            row.scenarios = row.scenarios.into_iter().chain(tagged).unique().collect();
            row
        };
        let tag = |(variable, value): pairs::Choice| {
            inputs
                .variables
                .get_index(variable)
                .map_or_default(|(name, variable)| value_tag(name, &variable.values[value]))
        };
        let pairs = pairs::all(&inputs.variables.values().map(|variable| variable.values.len()).collect_vec());
        let meet = |tags: &[String; 2]| {
            rehearsal.scenarios.values().any(|scenario| tags.iter().all(|tag| scenario.tags.contains(tag)))
        };
        Ok(Self {
            tools: uses
                .iter()
                .map(|(name, uses)| Row { only_injected: false, ..row((*name).to_owned(), uses.iter()) })
                .collect(),
            error_cases: cases
                .filter_map(|(tool, case)| Some(row(format!("{tool}: {}", case.text()?), giving(tool, case.clone()))))
                .collect(),
            policies: inputs.policies.iter().map(policy).collect(),
            pairs: (pairs.iter().map(|pair| pair.map(tag)).filter(meet).count(), pairs.len()),
        })
    }

    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[Row])> {
        [("Tool", &self.tools), ("Error case", &self.error_cases), ("Policy", &self.policies)]
            .into_iter()
            .map(|(title, rows)| (title, &rows[..]))
            .filter(|(_, rows)| !rows.is_empty())
    }

    /// For a terminal.
    pub fn table(&self) -> String {
        let name = |row: &Row| words::clip(&row.name.replace(char::is_control, " "), 80);
        let width =
            self.sections().flat_map(|(_, rows)| rows).map(|row| name(row).chars().count()).max().unwrap_or(0).max(10);
        let line = |row: &Row| format!("{:width$}  {}{}\n", name(row), row.scenarios.len(), row.remark());
        let sections = self
            .sections()
            .map(|(title, rows)| format!("{title:width$}  Scenarios\n{}", rows.iter().map(line).join("")));
        let pairs = (self.pairs.1 > 0)
            .then(|| format!("{} of {} pairs of values meet in a scenario.\n", self.pairs.0, self.pairs.1));
        sections.chain(pairs).join("\n")
    }
}

impl Row {
    pub fn remark(&self) -> &'static str {
        match self.scenarios.len() {
            0 => " (not covered)",
            _ if self.only_injected => " (only as a fault: the mock does not enforce it)",
            _ => "",
        }
    }
}
