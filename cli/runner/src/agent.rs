//! The agent under test: in a harness process, or on a platform. Either answers the requests of the harness protocol.

use std::time::Duration;

use mockyard_platforms::{Chat, Observed, Platform, Trouble as Refusal};
use mockyard_spec::{run::Finding, wire::OpenedSession};
use serde_json::Value;

use crate::harness::{Desk, Harness, Launch, Message, Problem, Trouble};

pub enum Agent {
    Harness(Box<Launch>),
    Platform(Box<Platform>),
}

/// What one worker drives, attempt after attempt.
pub enum Driver<'a> {
    Process(Box<Harness>),
    Platform(&'a Platform, Option<Box<Chat<'a>>>),
}

impl Agent {
    /// Returns once it is known that no mocked tool can run for real. The driver is the first worker's.
    pub async fn prove(&self) -> Result<Driver<'_>, Problem> {
        if let Self::Platform(platform) = self {
            platform.prove().await.map_err(Problem::from)?;
        }
        self.start(0).await
    }

    pub(crate) async fn start(&self, slot: usize) -> Result<Driver<'_>, Problem> {
        match self {
            Self::Harness(launch) => Ok(Driver::Process(Box::new(Harness::start(launch, slot).await?))),
            Self::Platform(platform) => Ok(Driver::Platform(platform, None)),
        }
    }

    /// Removes what is left of an attempt, or with `None` of all.
    pub async fn clear(&self, session_id: Option<&str>) -> Vec<Finding> {
        match self {
            Self::Harness(_) => Vec::new(),
            Self::Platform(platform) => platform.clear(session_id).await,
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Stop(Finding { kind, message, hint, .. }) => Self { kind, message, hint, fix: None },
            Refusal::Unmeasured(message) => Self::unmeasured(message),
        }
    }
}

impl Driver<'_> {
    pub(crate) fn is_idle(&self) -> bool {
        !matches!(self, Self::Process(harness) if !harness.is_idle())
    }

    /// Those from its loading.
    pub(crate) fn take_findings(&mut self) -> Vec<Finding> {
        if let Self::Process(harness) = self { std::mem::take(&mut harness.findings) } else { Vec::new() }
    }

    pub(crate) async fn ask(
        &mut self,
        request: &Value,
        session: &OpenedSession,
        desk: &impl Desk,
        patience: Duration,
    ) -> Result<Message, Trouble> {
        let (platform, chat) = match self {
            Self::Process(harness) => return harness.ask(request, desk, patience).await,
            Self::Platform(platform, chat) => (*platform, chat),
        };
        let answered = async {
            let Some(chat) = chat.as_mut().filter(|_| request["type"] == "turn") else {
                *chat = Some(Box::new(platform.begin(session, &request["context"]).await?));
                return Ok(Message::default());
            };
            let mut turn = chat.turn(&request["payload"]).await?;
            turn.findings.drain(..).for_each(|finding| desk.notice(finding, None));
            for Observed { tool, args, outcome } in turn.observed.drain(..) {
                desk.answer(Message::observed(tool, args, outcome)).await;
            }
            Ok(Message::from(turn))
        };
        tokio::time::timeout(patience, answered)
            .await
            .map_err(|_| Trouble::TimedOut)?
            .map_err(|refusal: Refusal| Trouble::Problem(refusal.into()))
    }
}
