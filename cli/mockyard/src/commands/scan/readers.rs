//! Which kind of agent a repository holds.

use anyhow::Context;
use mockyard_authoring::scanned::Scan;
use mockyard_platforms::{agentforce, claude, n8n};
use mockyard_spec::failure::Failure;
use serde_json::Value;

use super::place::Place;

type Reader<'a> = &'a dyn Fn() -> Result<Option<Scan>, Failure>;

/// The kind that the config names, else the first that finds an agent, else the first that finds tools.
pub fn read(place: &Place, entry: Option<&str>, config: &Value) -> Result<Scan, Failure> {
    let (root, agent) = (&place.root, &config["agent"]);
    let python = || {
        let request = mockyard_scan::Request {
            root,
            from_project: place.from_project.clone(),
            entry: entry.map(str::to_owned),
            config,
            site_packages: place.site_packages()?,
        };
        Ok(Some(mockyard_scan::scan(&request).context("cannot start the scan")?))
    };
    let script = || {
        Ok(Some(
            mockyard_script::scan(root, &place.folder.project.absolute()?, entry, config)
                .context("cannot start the scan")?,
        ))
    };
    let readers: [(bool, Reader); 5] = [
        (false, &python),
        (agent["framework"] == agentforce::FRAMEWORK, &|| {
            agentforce::scan(root, entry, config, place.folder.path().join("rag_corpus").is_dir())
        }),
        (agent["module"].as_str().is_some_and(mockyard_script::is_source), &script),
        (agent["framework"] == claude::FRAMEWORK, &|| claude::scan(root, entry, config)),
        (agent["framework"] == n8n::FRAMEWORK, &|| n8n::scan(root, entry, config)),
    ];
    if let Some(declared @ ("http" | "command")) = agent["framework"].as_str().filter(|_| entry.is_none()) {
        return Err(Failure::usage(format!("with `framework: {declared}` there is no source to scan"))
            .hint("`mockyard import` reads its tools"));
    }
    let (named, others): (Vec<_>, Vec<_>) = readers.into_iter().partition(|(is_named, _)| *is_named);
    let mut without_agent = Vec::new();
    for (_, reader) in named.into_iter().chain(others) {
        match reader()? {
            Some(scan) if scan.has_agent() => return Ok(scan),
            found => without_agent.extend(found),
        }
    }
    let promise = |scan: &Scan| {
        (scan.is_partial, scan.config["tools"].as_object().is_some_and(|tools| !tools.is_empty()), scan.files)
    };
    Ok(without_agent.into_iter().rev().max_by_key(promise).expect("source is always read"))
}
