//! The model that writes a suite, with the judge that will grade by its rubrics.

use mockyard_spec::{
    config::Config,
    failure::{Exit, Failure},
    run::{Finding, Verdict},
};
use serde_json::{Value, json};

use crate::{
    Cast, Cut, judge,
    model::{Part, Said},
};

pub struct Author(Cast);

fn failure(Finding { kind, message, hint, .. }: Finding) -> Failure {
    Failure::new(Exit::NotMeasured, &kind, message)
        .hint(hint.unwrap_or_else(|| "nothing was written; `--no-model` needs no model".to_owned()))
}

fn of_cut(cut: Cut) -> Failure {
    failure(cut.stops_run.map_or_else(|| Finding::new("model_failed", cut.checked.message), |finding| *finding))
}

impl Author {
    /// `None` if the config names no generator.
    pub fn new(config: &Config) -> Option<Result<Self, Failure>> {
        Some(Cast::of_generator(&config.models)?.map(Self).map_err(failure))
    }

    pub fn tokens(&self) -> u64 {
        self.0.spent()
    }

    pub async fn write(&self, brief: &str, chat: &[Said]) -> Result<String, Failure> {
        Ok(self.0.complete(Part::Generator, brief, chat).await.map_err(of_cut)?.0)
    }

    pub async fn judge(&self, rubric: &str, turns: Vec<Value>) -> Result<Option<Verdict>, Failure> {
        let chat = [Said::Other(json!({ "turns": turns }).to_string())];
        let (written, _) = self.0.complete(Part::Judge, &judge::brief(rubric, ""), &chat).await.map_err(of_cut)?;
        Ok(judge::read(&written).map(|judgement| judgement.verdict))
    }
}
