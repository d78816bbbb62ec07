use mockyard_spec::{api::Hits, failure::Failure, sets::SetKind};
use reqwest::Method;

use crate::{backend::Backend, output::Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the passages that best match a query
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many passages
        #[arg(short, long = "limit", default_value_t = 5)]
        k: usize,
        #[command(flatten)]
        backend: Backend,
    },
}

pub async fn run(Command::Search { query, k, backend }: Command, output: &mut Output) -> Result<(), Failure> {
    let (client, environment) = backend.connect(output).await?;
    let corpus = environment.deployment.as_ref().and_then(|deployed| deployed.sets.get(&SetKind::Corpus));
    let corpus = corpus.ok_or_else(|| {
        Failure::usage("this environment has no corpus").hint("put documents in its rag_corpus/ folder, and deploy")
    })?;
    let request =
        client.request(Method::GET, &["api", "v1", "corpora", &corpus.set_id, "versions", &corpus.version, "search"]);
    let hits: Hits = client.fetch(request.query(&[("q", query.join(" ")), ("k", k.to_string())])).await?;
    let shown: Vec<String> = hits
        .results
        .iter()
        .map(|hit| format!("{}  ({})\n  {}", hit.source, hit.score, hit.text.replace('\n', "\n  ")))
        .collect();
    output.result(&hits, &shown.join("\n\n").replace(|letter: char| letter.is_control() && letter != '\n', " "));
    if shown.is_empty() {
        output.note("No passage has any of those words.");
    }
    Ok(())
}
