//! n8n: each attempt runs a temporary copy of an exported workflow, whose tools call the attempt's session.

mod api;
mod copy;
mod execution;
mod parameters;
mod scan;
mod workflow;

use std::{cell::RefCell, collections::HashMap, fs, time::Duration};

use mockyard_spec::{failure::Failure, run::Finding, wire::OpenedSession, words};
use reqwest::{Method, StatusCode};
use rustix::process::{Pid, test_kill_process};
use serde_json::{Value, json};
use uuid::Uuid;

pub use self::scan::scan;
use self::{api::Api, copy::Plan, workflow::Workflow};
use crate::{Setup, Trouble, Turn, items, lost, refuse_files, text, text_of};

pub const FRAMEWORK: &str = "n8n";
const COPY: &str = "mockyard-copy";
const POLL: Duration = Duration::from_millis(50);
/// A copy's webhook starts to answer some time after its activation.
const ACTIVATION: Duration = Duration::from_secs(30);
/// A copy from another checkout is left alone for this long.
const ABANDONED_SECONDS: i64 = 24 * 60 * 60;

pub struct Instance {
    setup: Setup,
    workflow: Workflow,
    api: Result<Api, Finding>,
    /// Tells this checkout's copies from others'.
    checkout: String,
    /// By session. A copy is named here before it is made, so that no interruption can lose it.
    copies: RefCell<HashMap<String, String>>,
}

pub struct Chat<'a> {
    instance: &'a Instance,
    plan: Plan<'a>,
    session_id: String,
    workflow_id: String,
    webhook: String,
    last_execution: Option<Value>,
}

impl Instance {
    pub(crate) fn new(setup: Setup) -> Result<Self, Failure> {
        let name = setup
            .revision
            .config
            .agent
            .workflow
            .as_ref()
            .ok_or_else(|| Failure::usage("`framework: n8n` needs `agent.workflow`, the export's path"))?;
        let (workflow, note) = (Workflow::read(&setup.root, name)?, setup.local_state.join("n8n-checkout"));
        let checkout = fs::read_to_string(&note).or_else(|_| {
            Ok(format!("{:08x}", rand::random::<u32>())).and_then(|new| fs::write(&note, &new).map(|()| new))
        });
        Ok(Self {
            workflow,
            api: Api::from_environment(),
            checkout: checkout.map_err(anyhow::Error::from)?,
            copies: RefCell::default(),
            setup,
        })
    }

    fn api(&self) -> Result<&Api, Trouble> {
        self.api.as_ref().map_err(|finding| Trouble::Stop(finding.clone()))
    }

    /// Also removes the copies that a killed run has left.
    pub(crate) async fn prove(&self) -> Result<(), Trouble> {
        Plan::new(&self.workflow, &self.setup.revision)?;
        let is_abandoned = |name: &str| {
            let [COPY, made, checkout, process, _] = name.split(' ').collect::<Vec<_>>()[..] else { return None };
            let has_ended = checkout == self.checkout
                && test_kill_process(Pid::from_raw(process.parse().ok()?)?) == Err(rustix::io::Errno::SRCH);
            Some(has_ended || jiff::Timestamp::now().as_second() - made.parse::<i64>().ok()? > ABANDONED_SECONDS)
        };
        for copy in self
            .api()?
            .workflows_named(COPY)
            .await?
            .iter()
            .filter(|copy| is_abandoned(text(&copy["name"])) == Some(true))
        {
            self.api()?.remove(text(&copy["id"])).await.ok();
        }
        Ok(())
    }

    pub(crate) async fn begin(&self, session: &OpenedSession) -> Result<Chat<'_>, Trouble> {
        let (api, plan, webhook) =
            (self.api()?, Plan::new(&self.workflow, &self.setup.revision)?, Uuid::new_v4().to_string());
        let name = format!(
            "{COPY} {} {} {} {:08x}",
            jiff::Timestamp::now().as_second(),
            self.checkout,
            std::process::id(),
            rand::random::<u32>()
        );
        self.copies.borrow_mut().insert(session.id.clone(), name.clone());
        let made = api.send(Method::POST, "workflows", &[], Some(plan.copy(&name, &webhook, session))).await?;
        let workflow_id = text(&made["id"]).to_owned();
        api.send(Method::POST, &format!("workflows/{workflow_id}/activate"), &[], None).await?;
        Ok(Chat { instance: self, plan, session_id: session.id.clone(), workflow_id, webhook, last_execution: None })
    }

    pub(crate) async fn clear(&self, session_id: Option<&str>) -> Vec<Finding> {
        let copies: Vec<(String, String)> =
            self.copies.borrow().clone().into_iter().filter(|(own, _)| session_id.is_none_or(|id| id == own)).collect();
        let mut findings = Vec::new();
        for (own, name) in copies {
            let removed = async {
                for copy in self.api()?.workflows_named(&name).await?.iter().filter(|copy| copy["name"] == name) {
                    self.api()?.remove(text(&copy["id"])).await?;
                }
                Ok::<(), Trouble>(())
            };
            match removed.await {
                Ok(()) => drop(self.copies.borrow_mut().remove(&own)),
                Err(_) => findings.push(
                    Finding::new("copy_left", format!("the workflow `{name}` could not be removed from n8n"))
                        .hint("the next run tries again"),
                ),
            }
        }
        findings
    }
}

impl Chat<'_> {
    pub(crate) async fn turn(&mut self, payload: &Value) -> Result<Turn, Trouble> {
        refuse_files(payload, "an n8n workflow")?;
        let said = text_of(payload)
            .ok_or_else(|| Trouble::Unmeasured("an n8n workflow cannot open the conversation".to_owned()))?;
        let (api, started) = (self.instance.api()?, tokio::time::Instant::now());
        let message = json!({ "action": "sendMessage", "sessionId": self.session_id, "chatInput": said, "metadata": payload["context"] });
        let unanswered = |cause| Trouble::Unmeasured(format!("n8n did not answer: {}", lost(cause)));
        let (status, body) = loop {
            let response = api.webhook(&self.webhook).json(&message).send().await.map_err(unanswered)?;
            match response.status() {
                StatusCode::NOT_FOUND if self.last_execution.is_none() && started.elapsed() < ACTIVATION => {
                    tokio::time::sleep(POLL).await
                }
                StatusCode::NOT_FOUND if self.last_execution.is_none() => {
                    return Err(Trouble::stop(
                        "n8n_refused",
                        "the copy's chat trigger did not come up",
                        "N8N_URL must also serve `/webhook/`",
                    ));
                }
                status => break (status, response.text().await.map_err(unanswered)?),
            }
        };
        if matches!(status.as_u16(), 502..=504)
            || (status.is_client_error() && self.plan.response_mode() != "responseNode")
        {
            return Err(Trouble::Unmeasured(format!("n8n answered {status}: {}", words::clip(&body, 300))));
        }
        // A workflow may go on after it has answered, and is listed only once it has ended.
        let query = [("workflowId", self.workflow_id.as_str()), ("includeData", "true"), ("limit", "1")];
        let execution = loop {
            let listed = api.send(Method::GET, "executions", &query, None).await?;
            match items(&listed["data"]).first().filter(|execution| {
                Some(&execution["id"]) != self.last_execution.as_ref()
                    && !["new", "running", "waiting"].contains(&text(&execution["status"]))
            }) {
                Some(execution) => break execution.clone(),
                None => tokio::time::sleep(POLL).await,
            }
        };
        self.last_execution = Some(execution["id"].clone());
        execution::read(&self.plan, &execution["data"]["resultData"], &body)
    }
}
