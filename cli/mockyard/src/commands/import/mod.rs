mod catalogue;
mod traces;

use std::{process::ExitCode, time::Duration};

use mockyard_authoring::{Folder, Project, yaml};
use mockyard_import::{Document, mcp};
use mockyard_spec::{
    failure::{Exit, Failure},
    files, limits,
    read::Source,
    words,
};
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;

use crate::{output::Output, runs::read_file};

const CONFIG_HEAD: &str = "# yaml-language-server: $schema=plurai.config.schema.json\n\
    # Written by `mockyard import`. Edit it freely: the next import keeps your changes and comments.\n";

#[derive(clap::Args)]
pub struct Options {
    /// An OpenAPI document, a list of tools, conversations, or an MCP server's URL
    #[arg(value_name = "FILE|URL", required_unless_present = "command", conflicts_with = "command")]
    source: Option<String>,
    /// The command that starts an MCP server
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Take the URL for an MCP server's, without first looking for a document there
    #[arg(long)]
    mcp: bool,
    /// Send this with each request to the URL
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", value_parser = header)]
    headers: Vec<(HeaderName, HeaderValue)>,
    /// Only the tools of this name; `*` stands for any text. Later imports remember it
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Write nothing, and exit 1 if the source and the config have drifted apart
    #[arg(long)]
    check: bool,
    /// Make a regression scenario of the conversation with this id, or this number in the file
    #[arg(long = "scenario", value_name = "CONVERSATION", conflicts_with = "check")]
    scenarios: Vec<String>,
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue), &'static str> {
    let parsed = text.split_once(':').and_then(|(name, value)| name.trim().parse().ok().zip(value.trim().parse().ok()));
    parsed.ok_or("write it as `Authorization: Bearer …`")
}

pub async fn run(options: Options, output: &mut Output) -> Result<ExitCode, Failure> {
    let project = output.project().unwrap_or_else(|_| Project::at(output.given_dir()));
    let folder = project.working(output.chosen_env())?;
    let (place, source) = options.fetch().await?;
    let known = catalogue::Imports::read(&folder)?;
    let read = |only: &[String]| {
        mockyard_import::read(&source, &|name| only.is_empty() || only.iter().any(|pattern| words::fits(pattern, name)))
    };
    let (mut only, mut document) = (options.only.clone(), read(&options.only));
    if only.is_empty() {
        only = known.only_of(&place, if let Ok(Document::Catalogue(all)) = &document { Some(all) } else { None });
        document = if only.is_empty() { document } else { read(&only) };
    }
    let document = document?;
    output.enter(&folder);
    match document {
        Document::Catalogue(_) if !options.scenarios.is_empty() => {
            Err(Failure::usage("`--scenario` is for conversations, and this is a list of tools"))
        }
        Document::Catalogue(imported) => {
            catalogue::import(imported, known, (place, only), options.check, &folder, output).await
        }
        Document::Traces(_) if options.check => Err(Failure::usage("`--check` is for tools")
            .hint("`mockyard replay FILE` holds the mock against conversations")),
        Document::Traces(conversations) => traces::import(&conversations, &source, &options.scenarios, &folder, output)
            .await
            .map(|()| ExitCode::SUCCESS),
    }
}

impl Options {
    /// With a name for where it came from, which is committed, and so holds no key.
    async fn fetch(&self) -> Result<(String, Source), Failure> {
        let listed = |name: String, tools: Value| (name.clone(), Source { name, text: format!("{tools:#}") });
        let Some(named) = &self.source else {
            let (program, arguments) = (&self.command[0], &self.command[1..]);
            return Ok(listed(
                program.rsplit('/').next().unwrap_or(program).to_owned(),
                mcp::of_command(program, arguments).await?,
            ));
        };
        let Some(url) = Url::parse(named).ok().filter(|url| url.scheme().starts_with("http")) else {
            return Ok((
                named.rsplit('/').next().unwrap_or(named).to_owned(),
                Source::decode(named, &read_file(&named.into())?)?,
            ));
        };
        let (place, headers) =
            (url.host_str().unwrap_or_default().to_owned(), HeaderMap::from_iter(self.headers.iter().cloned()));
        match if self.mcp { None } else { download(&url, &headers).await? } {
            Some(bytes) => Ok((place.clone(), Source::decode(&place, &bytes)?)),
            None => Ok(listed(place, mcp::at_url(&url, &headers).await?)),
        }
    }
}

/// `None` if it answers a GET as an MCP server does.
async fn download(url: &Url, headers: &HeaderMap) -> Result<Option<Vec<u8>>, Failure> {
    let failed =
        |cause: String| Failure::new(Exit::NotMeasured, "unreachable", format!("cannot fetch the URL: {cause}"));
    let lost = |cause: reqwest::Error| failed(format!("{:#}", anyhow::Error::from(cause.without_url())));
    let client = mockyard_client::http_client(url, Duration::from_secs(60)).map_err(lost)?;
    let response = client.get(url.clone()).headers(headers.clone()).send().await.map_err(lost)?;
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    match response.status().as_u16() {
        400 | 405 | 406 => return Ok(None),
        200 if header("content-type").starts_with("text/event-stream") => return Ok(None),
        200 => {}
        // Headers are not carried to another host unasked.
        300..400 => return Err(failed(format!("it has moved to {}", header("location"))).hint("import from there")),
        401 | 403 => return Err(failed(response.status().to_string()).hint("give a key with `--header`")),
        _ => return Err(failed(response.status().to_string()).hint("if it is an MCP server, add `--mcp`")),
    }
    let body = mockyard_client::body_within(response, limits::REVISION_BYTES).await.map_err(lost)?;
    body.map(Some).ok_or_else(|| failed(format!("it is larger than {}", limits::size(limits::REVISION_BYTES))))
}

/// The text of the config with these values, and with the user's comments.
fn config_text(before: Option<&str>, mut config: Value, folder: &Folder) -> Result<String, Failure> {
    if let (None, Value::Object(keys)) = (before, &mut config) {
        let here = std::path::absolute(folder.project.path()).unwrap_or_default();
        keys.shift_insert(
            0,
            "project".to_owned(),
            here.parent().and_then(|root| root.file_name()).unwrap_or_default().to_string_lossy().into(),
        );
    }
    yaml::rewrite(before.unwrap_or(CONFIG_HEAD), &config).ok_or_else(|| {
        Failure::usage(yaml::CANNOT_REWRITE)
            .hint(format!("write the top level of {} as a block, and spell out its anchors", files::CONFIG))
    })
}
