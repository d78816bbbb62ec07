//! The hosts that the source names: production's, and its models'.

use std::{collections::BTreeSet, sync::LazyLock};

use mockyard_spec::diagnostic::Diagnostic;
use regex::Regex;

use crate::{
    frameworks::{Framework, among, root},
    python::{Code, Kind, Site},
};

static URL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[a-z][a-z0-9+]*://(?:[^/@\s]*@)?([A-Za-z0-9.-]+)(:\d+)?(?:[/?#:]\S*)?$").expect("valid")
});
const NOT_PRODUCTION: &str = "localhost 127.0.0.1 0.0.0.0 json-schema.org www.w3.org schema.org";
const OPENAI: &str = "api.openai.com";
const GEMINI: &str = "generativelanguage.googleapis.com";

/// By the word that names a provider, in a library's name or before the slash of a model's.
const PROVIDERS: [(&str, &str); 12] = [
    ("openai", OPENAI),
    ("anthropic", "api.anthropic.com"),
    ("gemini", GEMINI),
    ("genai", GEMINI),
    ("groq", "api.groq.com"),
    ("mistral", "api.mistral.ai"),
    ("mistralai", "api.mistral.ai"),
    ("cohere", "api.cohere.com"),
    ("openrouter", "openrouter.ai"),
    ("deepseek", "api.deepseek.com"),
    ("xai", "api.x.ai"),
    ("ollama", "localhost:11434"),
];
const SERVICES: [(&str, &str); 6] = [
    ("stripe", "api.stripe.com"),
    ("twilio", "api.twilio.com"),
    ("sendgrid", "api.sendgrid.com"),
    ("slack_sdk", "slack.com"),
    ("simple_salesforce", "*.salesforce.com"),
    ("hubspot", "api.hubapi.com"),
];

#[derive(Default)]
pub struct Hosts {
    pub production: BTreeSet<String>,
    pub models: BTreeSet<String>,
    /// For a provider whose host depends on a region: a part of every such host, and the finding.
    pub unknown: Vec<(&'static str, Diagnostic)>,
}

/// The word that names it, a part of its hosts, and what to list.
const REGIONAL: [(&str, &str, &str); 3] = [
    ("bedrock", "bedrock-runtime", "`bedrock-runtime.REGION.amazonaws.com`"),
    ("vertex", "aiplatform", "`REGION-aiplatform.googleapis.com` and `oauth2.googleapis.com`"),
    ("azure", "azure", "`RESOURCE.openai.azure.com`, unless AZURE_OPENAI_ENDPOINT or AZURE_API_BASE names it,"),
];

fn regional(code: &Code) -> Vec<(&'static str, Diagnostic)> {
    let models = code.calls.iter().filter(|call| Framework::of(&call.path).is_some()).map(|call| {
        let named = call.site.argument(&["model", "0"]);
        // Strands uses Bedrock unless it is given another model's object.
        let is_usual = Framework::Strands.has(&call.path, "Agent") && named.is_none_or(|named| named.text().is_some());
        let prefix = named
            .and_then(Site::text)
            .and_then(|name| Some(name.split_once(['/', ':'])?.0.to_owned()))
            .filter(|prefix| !prefix.contains(' '));
        (
            call.site,
            if is_usual {
                "bedrock".to_owned()
            } else {
                format!("{} {}", call.name(), prefix.unwrap_or_default()).to_lowercase()
            },
        )
    });
    let switches = code.scopes().flat_map(|scope| {
        scope.block.statements.iter().flat_map(move |statement| {
            statement.target.iter().chain(&statement.value).flat_map(move |node| scope.site(node).parts())
        })
    });
    let signs: Vec<_> = models
        .chain(
            switches
                .filter(|site| site.node.literal() == Some("GOOGLE_GENAI_USE_VERTEXAI"))
                .map(|site| (site, "vertex".to_owned())),
        )
        .collect();
    let finding = |(word, part, hosts): (&str, &'static str, &str)| {
        let (site, _) = signs.iter().find(|(_, words)| words.contains(word))?;
        Some((
            part,
            site.finding(
                "this model's host is not in the source, so a run would block it".to_owned(),
                format!("add {hosts} to `egress.model_hosts`"),
            ),
        ))
    };
    REGIONAL.into_iter().filter_map(finding).collect()
}

/// With its port apart.
fn host(site: Site) -> Option<(String, String)> {
    let text = site.text()?;
    let found = URL.captures(&text)?;
    Some((found[1].to_lowercase(), found.get(2).map_or("", |port| port.as_str()).to_owned()))
}

fn provider(words: &str) -> Option<&'static str> {
    words
        .split(['_', '.', '/', ':', '-'])
        .find_map(|word| PROVIDERS.iter().find(|(own, _)| *own == word))
        .map(|(_, host)| *host)
}

pub fn find(code: &Code, framework: Framework) -> Hosts {
    let mut hosts = Hosts { unknown: regional(code), ..Hosts::default() };
    let options =
        code.calls.iter().filter(|call| Framework::of(&call.path).is_some_and(|own| own != Framework::Mcp)).flat_map(
            |call| {
                let takes_model = among(
                    call.name(),
                    "init_chat_model create_agent create_react_agent LiteLlm LLM LitellmModel completion acompletion",
                );
                call.site
                    .keywords()
                    .chain(call.site.positional().take(usize::from(takes_model)).map(|model| ("model", model)))
            },
        );
    let mut has_own_address = false;
    for (name, value) in options {
        let value = value.entry("base_url").filter(|_| name == "client_args").unwrap_or(value);
        if among(name, "base_url api_base azure_endpoint openai_api_base client_args") {
            let own = host(value).map(|(host, port)| host + &port);
            has_own_address |= own.is_some();
            hosts.models.extend(own);
        } else if let Some(model) = value.text().filter(|_| among(name, "model llm model_name model_id model_provider"))
        {
            let family =
                [("gpt", OPENAI), ("claude", PROVIDERS[1].1)].into_iter().find(|(family, _)| model.starts_with(family));
            hosts.models.extend(
                provider(&model)
                    .or(family.map(|(_, host)| host))
                    .filter(|_| !has_own_address && !model.contains("anthropic."))
                    .map(str::to_owned),
            );
        }
    }
    let usual = match framework {
        Framework::OpenaiAgents | Framework::Crewai => Some(OPENAI),
        Framework::ClaudeAgentSdk => provider("anthropic"),
        Framework::GoogleAdk => Some(GEMINI),
        _ => None,
    };
    let of_clients = code
        .libraries()
        .filter(|library| Framework::of(library).is_some() || among(root(library), "groq mistralai cohere ollama"));
    hosts.models.extend(of_clients.filter_map(|library| provider(&library)).chain(usual).map(str::to_owned));

    let is_address =
        |site: &Site| matches!(site.kind(), Kind::Text(_) | Kind::Template(_)) && site.source().contains("://");
    let written = code.expressions().filter(is_address).filter_map(host).map(|(host, _)| host);
    let named = code
        .calls
        .iter()
        .filter_map(|call| call.site.keyword("host")?.text())
        .filter(|host| URL.is_match(&format!("any://{host}")));
    let implied = code
        .libraries()
        .filter_map(|library| Some(SERVICES.iter().find(|(own, _)| *own == root(&library))?.1.to_owned()));
    let is_model = |host: &str| {
        hosts
            .models
            .iter()
            .map(String::as_str)
            .chain(PROVIDERS.map(|(_, host)| host))
            .any(|model| model.split(':').next() == Some(host))
    };
    hosts.production = written
        .chain(named)
        .chain(implied)
        .filter(|host| !among(host, NOT_PRODUCTION) && !is_model(host) && !host.ends_with('.'))
        .collect();
    hosts
}
