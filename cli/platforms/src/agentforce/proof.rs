//! Before a run: asks the org what is deployed and active, and refuses where a mocked action would reach the real one.

use std::net::IpAddr;

use indexmap::IndexSet;
use itertools::Itertools;
use mockyard_spec::{config::Mode, words};
use reqwest::{Method, Url};
use roxmltree::Document;
use serde_json::Value;

use super::{
    Agentforce, VARIABLES,
    builder::child_text,
    org::{address, unproven},
    sandbox::class_name,
    source::Form,
};
use crate::{Trouble, text};

const TABLES: [&str; 6] = [
    "SELECT Id, DeveloperName FROM GenAiPlannerDefinition",
    "SELECT PlannerId, Plugin FROM GenAiPlannerFunctionDef",
    "SELECT Id, DeveloperName, PlannerId FROM GenAiPluginDefinition",
    "SELECT PluginId, Function FROM GenAiPluginFunctionDef",
    "SELECT Id, DeveloperName, LocalDeveloperName, PlannerId, PluginId, InvocationTarget, InvocationTargetType FROM GenAiFunctionDefinition",
    "SELECT Id, Name, Body FROM ApexClass WHERE NamespacePrefix = null AND Name LIKE 'Mockyard%'",
];

/// An id has a short and a long form, which share their first 15 characters.
fn names(reference: &str, row: &Value) -> bool {
    let by_id = [15, 18].contains(&reference.len()) && reference.get(..15) == text(&row["Id"]).get(..15);
    by_id || row["DeveloperName"] == reference || row["Name"] == reference
}

fn is_private(address: IpAddr) -> bool {
    match address {
        _ if address.is_loopback() || address.is_unspecified() => true,
        IpAddr::V4(address) => address.is_private() || address.is_link_local(),
        IpAddr::V6(address) => address.is_unique_local() || address.is_unicast_link_local(),
    }
}

impl Agentforce {
    pub(crate) async fn prove(&self) -> Result<(), Trouble> {
        let (org, service) = (&self.org, &self.setup.service);
        if !org.is_loopback && Url::parse(service).ok().as_ref().and_then(address).is_some_and(is_private) {
            return Err(Trouble::stop(
                "agent_unreachable",
                format!("Salesforce cannot reach the mock at {service}"),
                "set MOCKYARD_URL to a service with a public address",
            ));
        }
        if org
            .query("query", "SELECT IsSandbox FROM Organization")
            .await?
            .first()
            .is_none_or(|own| own["IsSandbox"] != true)
        {
            return Err(unproven("the org is not a sandbox"));
        }
        let bot = org.bot(&self.agent.name).await?;
        let version = self.active_version(&bot).await?;
        let (planners, has_variables) = self.read_version(&version).await?;
        let faults = self.faults(&planners).await?;
        if !faults.is_empty() {
            return Err(unproven(faults.join("; ")));
        } else if !has_variables && matches!(self.agent.form, Form::Builder { .. }) {
            return Err(unproven(format!("the active version lets no caller set {}", words::all_of(VARIABLES))));
        }
        if let Some(user) = bot["BotUserId"].as_str() {
            let assigned = format!(
                "SELECT Id FROM PermissionSetAssignment WHERE AssigneeId = '{user}' AND PermissionSet.Name = 'Mockyard'"
            );
            if org.query("query", &assigned).await?.is_empty() {
                return Err(unproven("the agent's user lacks the permission set `Mockyard`"));
            }
        }
        self.proven.get_or_init(|| (bot, version));
        Ok(())
    }

    pub(super) async fn active_version(&self, bot: &Value) -> Result<Value, Trouble> {
        let active = format!(
            "SELECT Id, DeveloperName, SystemModstamp FROM BotVersion WHERE BotDefinitionId = '{}' AND Status = 'Active'",
            text(&bot["Id"])
        );
        self.org
            .query("query", &active)
            .await?
            .into_iter()
            .exactly_one()
            .map_err(|_| unproven(format!("`{}` has no one active version", self.agent.name)))
    }

    /// Its planners, and whether it takes our variables.
    async fn read_version(&self, version: &Value) -> Result<(Vec<String>, bool), Trouble> {
        let envelope = format!(
            r#"<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/" xmlns="http://soap.sforce.com/2006/04/metadata"><e:Header><SessionHeader><sessionId>{}</sessionId></SessionHeader></e:Header><e:Body><readMetadata><type>BotVersion</type><fullNames>{}.{}</fullNames></readMetadata></e:Body></e:Envelope>"#,
            self.org.token().await?,
            self.agent.name,
            text(&version["DeveloperName"])
        );
        let soap = |request: reqwest::RequestBuilder| {
            request.header("content-type", "text/xml").header("soapaction", "\"\"").body(envelope.clone())
        };
        let (status, reply) =
            self.org.send(Method::POST, &format!("{}/services/Soap/m/68.0", self.org.instance), soap).await?;
        let unread = |cause: &str| unproven(format!("the active version cannot be read ({status}): {cause}"));
        let document = Document::parse(text(&reply)).map_err(|cause| unread(&cause.to_string()))?;
        let all = |name: &'static str| document.descendants().filter(move |node| node.tag_name().name() == name);
        let texts = |name| all(name).filter_map(|node| node.text()).map(|text| text.trim().to_owned()).collect_vec();
        if !status.is_success() || texts("genAiPlannerName").is_empty() {
            return Err(unread(texts("faultstring").first().map_or("it names no planner", String::as_str)));
        } else if let Some(action) = texts("invocationActionName").first() {
            return Err(unproven(format!("a dialog of the agent runs `{action}` itself, which cannot be mocked")));
        }
        let is_open = |name: &&str| {
            all("conversationVariables").any(|node| {
                child_text(node, "developerName") == Some(name) && child_text(node, "visibility") == Some("External")
            })
        };
        Ok((texts("genAiPlannerName"), VARIABLES.iter().all(is_open)))
    }

    async fn faults(&self, active: &[String]) -> Result<Vec<String>, Trouble> {
        let tables =
            futures_util::future::try_join_all(TABLES.map(|soql| self.org.query("tooling/query", soql))).await?;
        let [planners, planner_links, topics, topic_links, functions, classes] = &tables[..] else {
            unreachable!("one for each query")
        };
        let under = |rows: &'_ [Value], parent_key: &str, parent: &Value, key: &str| {
            rows.iter()
                .filter(|row| names(text(&row[parent_key]), parent))
                .map(|row| text(&row[key]).to_owned())
                .collect_vec()
        };
        let (mut reached, mut next, mut faults, mut seen) = (IndexSet::<String>::new(), 0, Vec::new(), Vec::new());
        for name in active {
            let planner = planners
                .iter()
                .find(|row| names(name, row))
                .ok_or_else(|| unproven(format!("the org does not show the planner `{name}`")))?;
            reached.extend(
                [
                    under(planner_links, "PlannerId", planner, "Plugin"),
                    under(topics, "PlannerId", planner, "Id"),
                    under(functions, "PlannerId", planner, "Id"),
                ]
                .concat(),
            );
        }
        while let Some(reference) = reached.get_index(next).cloned() {
            next += 1;
            if let Some(topic) = topics.iter().find(|row| names(&reference, row)) {
                reached.extend(
                    [under(topic_links, "PluginId", topic, "Function"), under(functions, "PluginId", topic, "Id")]
                        .concat(),
                );
                continue;
            }
            let row = functions.iter().find(|row| names(&reference, row)).unwrap_or(&Value::Null);
            let name = row["LocalDeveloperName"].as_str().or(row["DeveloperName"].as_str()).unwrap_or(&reference);
            let (kind, target) = (text(&row["InvocationTargetType"]), text(&row["InvocationTarget"]));
            let class =
                classes.iter().find(|class| kind == "apex" && names(target, class)).map(|class| text(&class["Name"]));
            faults.extend(match self.setup.revision.config.tools.get(name).map(|tool| tool.mode) {
                Some(Mode::Real) => class.map(|_| format!("`{name}` has mode `real`, and is still redirected")),
                Some(Mode::Mock) => (class != Some(&class_name(name)) || !self.classes.contains_key(&class_name(name)))
                    .then(|| format!("`{name}` would reach the real {kind} {target}")),
                _ => Some(format!("the agent has `{name}`, which is not in the config")),
            });
            seen.push(name.to_owned());
        }
        let unseen = self
            .agent
            .actions
            .iter()
            .filter(|action| self.classes.contains_key(&class_name(&action.tool)) && !seen.contains(&action.tool));
        faults.extend(unseen.map(|action| format!("`{}` is not in the active version", action.tool)));
        let is_deployed = |name: &str, body: &str| {
            classes
                .iter()
                .any(|class| class["Name"] == name && text(&class["Body"]).replace('\r', "").trim() == body.trim())
        };
        faults.extend(
            self.classes
                .iter()
                .filter(|(name, body)| !is_deployed(name, body))
                .map(|(name, _)| format!("the org lacks the class `{name}` as it was generated")),
        );
        Ok(faults.into_iter().unique().collect())
    }
}
