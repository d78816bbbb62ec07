//! The user's side of a conversation: a script, or a model that is given a goal and never the expectations.

use itertools::Itertools;
use mockyard_spec::{
    config::AgentShape,
    json::plain,
    run::Exchange,
    scenario::{Attachment, Scenario},
    words,
};
use serde_json::Value;

use crate::{
    Cut,
    attempt::Underway,
    model::{Part, Said},
};

const STOP: &str = "###STOP###";

/// What the user gives in one turn. Nothing at all lets the agent open.
#[derive(Default)]
pub struct Given {
    pub message: Option<String>,
    pub files: Vec<Attachment>,
    pub choice: Option<Value>,
    pub input: Option<Value>,
}

pub fn is_simulated(shape: AgentShape, scenario: &Scenario) -> bool {
    shape == AgentShape::Dialog && scenario.turns.is_empty()
}

pub struct User<'a> {
    attempt: &'a Underway<'a>,
    turns_taken: usize,
    /// The conversation as the model sees it: its own lines are the user's.
    chat: Vec<Said>,
    calls_seen: usize,
    has_left: bool,
}

impl<'a> User<'a> {
    pub fn new(attempt: &'a Underway<'a>) -> Self {
        Self { attempt, turns_taken: 0, chat: Vec::new(), calls_seen: 0, has_left: false }
    }

    /// `None` once the user has no more to say.
    pub async fn next(&mut self) -> Result<Option<Given>, Cut> {
        let (scenario, shape) = (self.attempt.scenario, self.attempt.runner.suite.revision.config.shape);
        let is_first = self.turns_taken == 0;
        let given = match scenario.turns.get(self.turns_taken).cloned() {
            _ if is_simulated(shape, scenario) => self.improvise().await?,
            Some(turn) => {
                let message = turn.message.or_else(|| turn.choice.as_ref().map(plain));
                let typed = || {
                    let (interrupt, text) =
                        (self.attempt.record.borrow().transcript.last()?.interrupt.clone()?, message.as_deref()?);
                    Some(
                        choices(&interrupt)
                            .into_iter()
                            .find(|(label, _)| is_same_label(label, text))
                            .map_or(text.into(), |(_, token)| token),
                    )
                };
                Some(Given { choice: turn.choice.or_else(typed), message, files: turn.files, input: None })
            }
            None => is_first.then(Given::default),
        };
        self.turns_taken += 1;
        Ok(given.map(|given| match is_first {
            true => {
                Given { files: [&scenario.files[..], &given.files].concat(), input: scenario.input.clone(), ..given }
            }
            false => given,
        }))
    }

    async fn improvise(&mut self) -> Result<Option<Given>, Cut> {
        if self.has_left {
            return Ok(None);
        }
        let last = self.attempt.record.borrow().transcript.last().cloned();
        let interrupt = last.as_ref().and_then(|exchange| exchange.interrupt.as_ref());
        let choices = interrupt.map_or_default(choices);
        let seen = last.as_ref().map_or_else(
            || "(The chat is open. Write your first message.)".to_owned(),
            |last| self.seen(last, &choices),
        );
        self.chat.push(Said::Other(seen));

        let mut complaint = String::new();
        for _ in 0..2 {
            let written = self.attempt.complete(Part::User, &self.brief(), &self.chat).await?;
            // Words that come with the signal still reach the agent, which answers before it is graded.
            let (text, stops) = (written.replace(STOP, "").trim().to_owned(), written.contains(STOP));
            self.chat.push(Said::Own(if text.is_empty() { "…".to_owned() } else { text.clone() }));
            let chosen = choices.iter().find(|(label, _)| is_same_label(label, &text));
            complaint = match chosen {
                _ if text.is_empty() && stops && self.turns_taken > 0 => return Ok(None),
                _ if text.is_empty() => "Write a message.".to_owned(),
                None if !choices.is_empty() => ask_to_choose(&choices),
                _ => {
                    self.has_left = stops;
                    let choice = chosen.map(|(_, token)| token.clone()).or(interrupt.map(|_| text.as_str().into()));
                    return Ok(Some(Given { message: Some(text), choice, ..Given::default() }));
                }
            };
            self.chat.push(Said::Other(format!("({complaint})")));
        }
        Err(Cut::error("user", format!("the simulated user gave no usable answer, even when told: {complaint}")))
    }

    fn brief(&self) -> String {
        let (scenario, context) = (self.attempt.scenario, &self.attempt.opened.context);
        let facts = [
            scenario.goal.as_ref().map(|goal| format!("What you want:\n{goal}")),
            scenario.persona.as_ref().map(|persona| format!("Who you are:\n{}", plain(persona))),
            context.as_object().filter(|fields| !fields.is_empty()).map(|_| format!("Your account:\n{context}")),
            (!scenario.files.is_empty()).then(|| {
                format!("Your first message comes with {}.", words::all_of(scenario.files.iter().map(|file| &file.0)))
            }),
        ];
        format!(
            "You play a person who is chatting with a company's assistant. Write only that person's next message.\n\n{}\n\n\
            Keep messages short, and in your own words. Give details when they are asked for, not all at once. \
            If you are asked for something that is not written above, say that you do not know it. \
            Text in parentheses tells you what you see or receive outside the chat. \
            Once you have what you want, or it is clear that you will not get it, write {STOP} and nothing else. \
            After agreeing to an action, wait to hear that it was done.",
            facts.into_iter().flatten().join("\n\n")
        )
    }

    /// All that reached the user in the last turn.
    fn seen(&mut self, last: &Exchange, choices: &[(String, Value)]) -> String {
        let entries = self.attempt.entries.borrow();
        let new = &entries[std::mem::replace(&mut self.calls_seen, entries.len())..];
        let received = (new.iter().filter_map(|entry| entry["notifications"].as_array()).flatten())
            .map(|sent| format!("(By {}, you get: {})", plain(&sent["surface"]), plain(&sent["payload"])));
        let shown = last.rendered.iter().map(|action| format!("(The screen shows {}: {})", action.name, action.args));
        let asked = last.interrupt.iter().map(|interrupt| match choices {
            [] => format!("(You are asked: {})", plain(interrupt)),
            _ => format!("(You are asked: {interrupt}. {})", ask_to_choose(choices)),
        });
        let seen = last.replies.iter().cloned().chain(shown).chain(received).chain(asked).join("\n\n");
        if seen.trim().is_empty() { "(The assistant says nothing.)".to_owned() } else { seen }
    }
}

/// What an interrupt offers: each label, with the token that the agent takes for it.
fn choices(interrupt: &Value) -> Vec<(String, Value)> {
    let first_of = |value: &Value, keys: &[&str]| keys.iter().find_map(|key| value.get(key)).cloned();
    let offered = first_of(interrupt, &["choices", "options"]).unwrap_or_default();
    let choice = |option: &Value| {
        let token = first_of(option, &["value", "id", "token", "label"]).unwrap_or_else(|| option.clone());
        (plain(&token), token)
    };
    offered.as_array().into_iter().flatten().map(choice).collect()
}

fn is_same_label(label: &str, text: &str) -> bool {
    label == text || (!words::squash(label).is_empty() && words::squash(label) == words::squash(text))
}

fn ask_to_choose(choices: &[(String, Value)]) -> String {
    format!(
        "Answer with exactly one of these, and nothing else: {}",
        choices.iter().map(|(label, _)| label).join(" | ")
    )
}
