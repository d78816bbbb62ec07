use mockyard_authoring::{scanned::Scanned, yaml};
use mockyard_client::Client;
use mockyard_platforms::agentforce::{knowledge, sandbox};
use mockyard_spec::{config::Inclusion, failure::Failure, words};
use serde_json::json;

use crate::output::Output;

const PACKAGE: &str = "sandbox";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the package that sends a sandbox org's mocked actions to the service
    Sandbox,
    /// Copy the org's knowledge articles into the corpus
    Knowledge,
}

pub async fn run(command: Command, output: &mut Output) -> Result<(), Failure> {
    let folder = output.folder()?;
    let before = Scanned::read(&folder)?;
    if let Command::Sandbox = command {
        let package = sandbox::package(&before.settings, &folder.project.root()?, &Client::origin()?)?;
        folder.replace(
            &format!("{PACKAGE}/force-app"),
            package.files.iter().map(|(name, text)| (format!("{PACKAGE}/{name}"), text)),
        )?;
        let place = folder.path().join(PACKAGE);
        let text = format!(
            "Wrote {}. In a sandbox org, never in production:\n  cd {}\n  {}",
            words::count(package.files.len(), "file"),
            place.display(),
            package.commands.join("\n  ")
        );
        output.result(
            &json!({ "dir": place.to_string_lossy(), "files": package.files.keys().collect::<Vec<_>>() }),
            &text,
        );
        return Ok(());
    }

    let articles = knowledge::articles(&before.settings).await?;
    let outside: Vec<&String> =
        articles.iter().filter(|article| !article.is_in_audience).map(|article| &article.title).collect();
    let mut includes = before.settings.knowledge_out_of_audience.map(|answer| answer == Inclusion::Include);
    if includes.is_none() && !outside.is_empty() {
        let found = format!(
            "Published outside the agent's audience: {}, such as {}.",
            words::count(outside.len(), "article"),
            words::all_of(outside.iter().take(5))
        );
        includes = output
            .can_ask(&before.settings)
            .then(|| output.ask(&crate::report::printable(&format!("{found}\nInclude them? [y/n]"))))
            .flatten();
        match includes {
            Some(includes) => {
                let mut config = before.config.clone();
                config["knowledge_out_of_audience"] = if includes { "include" } else { "exclude" }.into();
                before.write_config(&yaml::rewrite(before.config_text.as_deref().unwrap_or_default(), &config).ok_or_else(|| Failure::usage(yaml::CANNOT_REWRITE))?)?;
            }
            None => output.note("warning: articles from outside the agent's audience are left out, as `knowledge_out_of_audience` is not set"),
        }
    }
    let excluded = if includes == Some(true) { 0 } else { outside.len() };
    let kept = articles.iter().filter(|article| article.is_in_audience || includes == Some(true));
    output.keep_gitignore(&folder.project)?;
    folder.replace(knowledge::FOLDER, kept.map(|article| (article.path.clone(), &article.html)))?;
    let written = articles.len() - excluded;
    let text = format!(
        "Wrote {} in {}, and left out {excluded}.",
        words::count(written, "article"),
        folder.path().join(knowledge::FOLDER).display()
    );
    output.result(&json!({ "written": written, "out_of_audience": outside.len(), "excluded": excluded }), &text);
    Ok(())
}
