//! The hosts that an agent may reach.

use mockyard_spec::config::Egress;
use reqwest::Url;
use serde::Serialize;

const MODEL_VARIABLES: [&str; 8] = [
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_URL",
    "AZURE_OPENAI_ENDPOINT",
    "AZURE_API_BASE",
    "GOOGLE_GEMINI_BASE_URL",
    "OLLAMA_HOST",
];
const TELEMETRY_VARIABLES: [&str; 4] = [
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
    "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
];
const PROVIDERS: [&str; 3] = ["api.openai.com:443", "api.anthropic.com:443", "generativelanguage.googleapis.com:443"];

#[derive(Debug, PartialEq, Serialize)]
pub struct Host {
    host: String,
    port: Option<u16>,
}

impl Host {
    /// `host`, `host:port`, `*.domain` or a URL.
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (wildcard, rest) = text.strip_prefix("*.").map_or(("", text), |rest| ("*.", rest));
        let url = match rest.parse::<std::net::Ipv6Addr>() {
            Ok(address) => Url::parse(&format!("any://[{address}]")),
            Err(_) if rest.contains("://") => Url::parse(rest),
            Err(_) => Url::parse(&format!("any://{rest}")),
        };
        let url = url.ok()?;
        let host = url.host_str().filter(|host| !host.contains('*'))?.trim_matches(['[', ']']).to_lowercase();
        Some(Self { host: format!("{wildcard}{host}"), port: url.port_or_known_default() })
    }

    fn covers(&self, other: &Self) -> bool {
        let is_named =
            self.host == other.host || self.host.strip_prefix('*').is_some_and(|domain| other.host.ends_with(domain));
        is_named && (self.port.is_none() || other.port.is_none() || self.port == other.port)
    }
}

/// `variable` reads the agent's environment. An error is the entry that is not a host.
pub fn allowed(service: &str, egress: &Egress, variable: impl Fn(&str) -> Option<String>) -> Result<Vec<Host>, String> {
    let parse_all = |entries: &[String]| -> Result<Vec<Host>, String> {
        entries.iter().map(|entry| Host::parse(entry).ok_or_else(|| entry.clone())).collect()
    };
    let mut models = parse_all(&egress.model_hosts)?;
    models.extend(MODEL_VARIABLES.into_iter().filter_map(|name| Host::parse(&variable(name)?)));
    if models.is_empty() {
        models.extend(PROVIDERS.into_iter().filter_map(Host::parse));
    }
    models.extend(TELEMETRY_VARIABLES.into_iter().filter_map(|name| Host::parse(&variable(name)?)));
    let blocked = parse_all(&egress.block_hosts)?;
    models.retain(|model| !blocked.iter().any(|blocked| blocked.covers(model)));
    Ok(Host::parse(service).into_iter().chain(models).chain(parse_all(&egress.allow_hosts)?).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(egress: &Egress, base_url: Option<&str>) -> String {
        let variable = |name: &str| base_url.filter(|_| name == "OPENAI_BASE_URL").map(str::to_owned);
        let hosts = allowed("http://127.0.0.1:7700", egress, variable).unwrap();
        hosts.iter().map(|Host { host, port }| format!("{host}:{}", port.unwrap_or(0))).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_base_url_takes_the_place_of_the_providers() {
        let allow_hosts = ["Docs.Example.com", "*.example.org:8443", "::1"].map(str::to_owned).to_vec();
        assert_eq!(
            listed(&Egress { allow_hosts, ..Egress::default() }, Some("https://llm.example.net/v1")),
            "127.0.0.1:7700 llm.example.net:443 docs.example.com:0 *.example.org:8443 ::1:0"
        );
    }

    #[test]
    fn a_blocked_host_is_no_model_endpoint() {
        let block_hosts = ["*.googleapis.com", "api.openai.com"].map(str::to_owned).to_vec();
        assert_eq!(listed(&Egress { block_hosts, ..Egress::default() }, None), "127.0.0.1:7700 api.anthropic.com:443");
    }
}
