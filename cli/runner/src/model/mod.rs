//! The models that play the user and the judge, within one token budget.

mod endpoint;

use std::{cell::Cell, time::SystemTime};

use mockyard_spec::{
    config::{Config, Model, Models},
    run::{Finding, Usage},
    scenario::Scenario,
};
use tokio::sync::Notify;

use self::endpoint::{Endpoint, Refusal};
use crate::{Cut, Suite, attempt::Underway, user};

const DEFAULT_BUDGET: u64 = 10_000_000;
/// Fewer than real tokenizers get from English or JSON, so that a prompt's cost is not underrated.
const BYTES_PER_TOKEN: usize = 3;

#[derive(Clone, Copy)]
pub enum Part {
    User,
    Judge,
    Generator,
}

/// A line of a chat, from the model's own side or the other.
pub enum Said {
    Own(String),
    Other(String),
}

#[derive(Default)]
pub struct Cast {
    user: Option<Endpoint>,
    judge: Option<Endpoint>,
    generator: Option<Endpoint>,
    budget: u64,
    spent: Cell<u64>,
    /// For calls under way.
    set_aside: Cell<u64>,
    released: Notify,
}

impl Cast {
    /// Casts only the parts that these scenarios need. With `plays_users` off, the users are recorded.
    pub fn new<'a>(
        config: &Config,
        suite: &Suite,
        scenarios: impl Iterator<Item = &'a Scenario> + Clone,
        plays_users: bool,
        budget: Option<u64>,
    ) -> Result<Self, Finding> {
        let models = &config.models;
        let cast = |own: &Option<_>, needed_by: Option<&Scenario>, part: &str| {
            let Some(scenario) = needed_by else { return Ok(None) };
            let model = own.as_ref().or(models.any()).ok_or_else(|| {
                Finding::new(
                    "no_model",
                    format!("scenario `{}` needs a model to play the {part}, and the config names none", scenario.id),
                )
                .hint(format!("add `models: {{ {part}: MODEL }}` to plurai.config.yaml"))
            })?;
            Endpoint::new(model).map(Some)
        };
        let simulated = scenarios.clone().find(|scenario| plays_users && user::is_simulated(config.shape, scenario));
        let judged = scenarios.clone().find(|scenario| suite.evals.rubrics(scenario).next().is_some());
        Ok(Self {
            user: cast(&models.user, simulated, "user")?,
            judge: cast(&models.judge, judged, "judge")?,
            budget: budget.or(models.token_budget).unwrap_or(DEFAULT_BUDGET),
            ..Self::default()
        })
    }

    /// `None` if the config names no generator.
    pub(crate) fn of_generator(models: &Models) -> Option<Result<Self, Finding>> {
        let (own, judge) = (models.generator.as_ref()?, models.judge.as_ref().or(models.any())?);
        // A function with its tests is longer than a verdict.
        let own = Model { max_tokens: own.max_tokens.or(Some(8_192)), ..own.clone() };
        let budget = models.token_budget.unwrap_or(DEFAULT_BUDGET);
        Some(Endpoint::new(&own).and_then(|own| {
            Ok(Self { generator: Some(own), judge: Some(Endpoint::new(judge)?), budget, ..Self::default() })
        }))
    }

    pub(crate) fn spent(&self) -> u64 {
        self.spent.get()
    }

    pub(crate) async fn complete(&self, part: Part, brief: &str, chat: &[Said]) -> Result<(String, Usage), Cut> {
        let (role, endpoint) = match part {
            Part::User => ("user", &self.user),
            Part::Judge => ("judge", &self.judge),
            Part::Generator => ("generator", &self.generator),
        };
        let endpoint = endpoint.as_ref().expect("every part that a scenario needs was cast");
        let bytes = brief.len() + chat.iter().map(|(Said::Own(text) | Said::Other(text))| text.len()).sum::<usize>();
        let prompt = bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let left = || self.budget.saturating_sub(self.spent.get().saturating_add(self.set_aside.get() + prompt));
        // Calls under way mostly give back what they set aside.
        while left() < endpoint.max_tokens && self.set_aside.get() > 0 {
            self.released.notified().await;
        }
        let longest = left().min(endpoint.max_tokens);
        // A reply that is cut off by the budget would be taken for the model's own.
        if longest < endpoint.max_tokens.min(256) {
            let message = format!("the next model call could pass the budget of {} tokens", self.budget);
            return Err(Cut::stop(
                role,
                Finding::new("token_budget", message).hint("raise `models.token_budget`, or a run's `--token-budget`"),
            ));
        }

        self.set_aside.update(|held| held + prompt + longest);
        let completed = endpoint.complete(brief, chat, longest).await;
        self.set_aside.update(|held| held - prompt - longest);
        self.released.notify_waiters();
        let completion = completed.map_err(|refusal| match refusal {
            Refusal::Lasting(message) => Cut::stop(
                role,
                Finding::new("model_refused", message).hint("check `models` in plurai.config.yaml, and the key"),
            ),
            Refusal::Passing(message) => Cut::error(role, message),
        })?;
        let input_tokens = completion.input_tokens.unwrap_or(prompt);
        let output_tokens = completion.output_tokens.unwrap_or(completion.text.len().div_ceil(BYTES_PER_TOKEN) as u64);
        self.spent.update(|spent| spent.saturating_add(input_tokens).saturating_add(output_tokens));
        let usage =
            Usage { role: role.to_owned(), model: endpoint.model.clone(), calls: 1, input_tokens, output_tokens };
        Ok((completion.text, usage))
    }
}

impl Underway<'_> {
    pub(crate) async fn complete(&self, part: Part, brief: &str, chat: &[Said]) -> Result<String, Cut> {
        let started = SystemTime::now();
        let (text, usage) = self.runner.cast.complete(part, brief, chat).await?;
        self.trace.model_call(&usage, started);
        usage.add_to(&mut self.record.borrow_mut().usage);
        Ok(text)
    }
}

/// A model's answer, past its thinking and out of its fence. JSON inside prose does not count: it may only be a quotation.
pub fn json_in(written: &str) -> Option<serde_json::Value> {
    let thought = written.trim().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    let answer = thought.map_or(written, |(_, rest)| rest).trim();
    let unfenced =
        answer.strip_prefix("```").map(|fenced| fenced.trim_start_matches(char::is_alphabetic).trim_end_matches('`'));
    serde_json::from_str(unfenced.unwrap_or(answer)).ok()
}
