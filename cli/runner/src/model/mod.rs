//! The models that play the user and the judge, within one token budget.

mod endpoint;

use std::{cell::Cell, time::SystemTime};

use mockyard_spec::{
    config::Config,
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
            let model = own.as_ref().or(models.user.as_ref()).or(models.judge.as_ref()).ok_or_else(|| {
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
}

impl Underway<'_> {
    pub(crate) async fn complete(&self, part: Part, brief: &str, chat: &[Said]) -> Result<String, Cut> {
        let cast = &self.runner.cast;
        let (role, endpoint) = match part {
            Part::User => ("user", &cast.user),
            Part::Judge => ("judge", &cast.judge),
        };
        let endpoint = endpoint.as_ref().expect("every part that a scenario needs was cast");
        let bytes = brief.len() + chat.iter().map(|(Said::Own(text) | Said::Other(text))| text.len()).sum::<usize>();
        let prompt = bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let left = || cast.budget.saturating_sub(cast.spent.get().saturating_add(cast.set_aside.get() + prompt));
        // Calls under way mostly give back what they set aside.
        while left() < endpoint.max_tokens && cast.set_aside.get() > 0 {
            cast.released.notified().await;
        }
        let longest = left().min(endpoint.max_tokens);
        // A reply that is cut off by the budget would be taken for the model's own.
        if longest < endpoint.max_tokens.min(256) {
            let message = format!("the next model call could pass the budget of {} tokens", cast.budget);
            return Err(Cut::stop(role, Finding::new("token_budget", message).hint("raise it with `--token-budget`")));
        }

        cast.set_aside.update(|held| held + prompt + longest);
        let (started, completed) = (SystemTime::now(), endpoint.complete(brief, chat, longest).await);
        cast.set_aside.update(|held| held - prompt - longest);
        cast.released.notify_waiters();
        let completion = completed.map_err(|refusal| match refusal {
            Refusal::Lasting(message) => Cut::stop(
                role,
                Finding::new("model_refused", message).hint("check `models` in plurai.config.yaml, and the key"),
            ),
            Refusal::Passing(message) => Cut::error(role, message),
        })?;
        let input_tokens = completion.input_tokens.unwrap_or(prompt);
        let output_tokens = completion.output_tokens.unwrap_or(completion.text.len().div_ceil(BYTES_PER_TOKEN) as u64);
        cast.spent.update(|spent| spent.saturating_add(input_tokens).saturating_add(output_tokens));
        let usage =
            Usage { role: role.to_owned(), model: endpoint.model.clone(), calls: 1, input_tokens, output_tokens };
        self.trace.model_call(&usage, started);
        usage.add_to(&mut self.record.borrow_mut().usage);
        Ok(completion.text)
    }
}
