use anyhow::Context;
use include_dir::{Dir, include_dir};
use mockyard_authoring::{Baseline, Project};
use mockyard_client::Client;
use mockyard_runner::{Cast, Runner, replay};
use mockyard_server::Settings;
use mockyard_spec::{
    failure::Failure,
    read::Source,
    report::Report,
    run::{NewRun, Run, RunEnd, RunKind, Subject},
    wire::{CallReply, OpenSession, OpenedSession},
};
use serde_json::{Value, json};

use super::serve;
use crate::{
    logs,
    output::Output,
    publish::{Choices, Deployed, Plan, Stored},
};

static EXAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../examples/billing/plurai_sim");
const CONVERSATIONS: &str = include_str!("../../../../examples/billing/conversations.jsonl");

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, env = "MOCKYARD_LISTEN", default_value = serve::DEFAULT_ADDRESS, value_name = "ADDRESS")]
    listen: String,
    /// Where to make the temporary store, which goes when the demo stops [default: the system's]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<std::path::PathBuf>,
}

pub async fn run(options: Options, output: &Output) -> Result<(), Failure> {
    let parent = options.data_dir.unwrap_or_else(std::env::temp_dir);
    let data_dir =
        std::fs::create_dir_all(&parent).and_then(|()| tempfile::TempDir::with_prefix_in("mockyard-demo-", &parent));
    let data_dir = data_dir.with_context(|| format!("cannot write in {}", parent.display()))?;
    let token = serve::bootstrap_token().unwrap_or_else(mockyard_server::new_token);
    let settings = Settings {
        bootstrap_token: Some(token.clone()),
        ..Settings::embedded(options.listen, data_dir.path().to_owned())
    };
    let _logs = logs::start(Some(logs::Format::Text), "warn");
    let (stop, server) = (serve::until_stopped()?, mockyard_server::Server::start(settings).await?);
    let service_url = format!("http://{}", server.address);
    let dashboard = format!("{service_url}{}", server.entry_link(&token, "demo@example.com").await?);
    let (client, serving) =
        (Client::new(&service_url, token.clone())?, tokio::spawn(server.run(mockyard_web::pages(), stop)));

    let project = Project::at(Some(&data_dir.path().join("plurai_sim")));
    std::fs::create_dir(project.path())
        .and_then(|()| EXAMPLE.extract(project.path()))
        .context("cannot unpack the example")?;
    let folder = project.unsaved();
    let plan = Plan::make(
        Some(&client),
        &folder,
        Baseline::default(),
        Choices { is_local: true, ..Choices::default() },
        output,
    )
    .await?;
    output.note(format_args!(
        "Deployed examples/billing:\n\n{}",
        crate::output::tool_table(&plan.suite.revision.report())
    ));
    let Deployed { environment, stored, .. } = plan.send(&client, output).await?;
    let (env_id, revision) = (environment.env_id, &stored.revision);
    replay_example(&client, &stored).await?;
    show_calls(&client, &env_id, output).await?;

    let url = environment.url;
    let text = format!(
        "The mock is at {url}\n\n  export MOCKYARD_URL={service_url} MOCKYARD_TOKEN={token}\n  \
         curl -H \"Authorization: Bearer $MOCKYARD_TOKEN\" -d '{{\"user_id\": \"u_1\"}}' {url}tools/list_invoices\n\n\
         MCP clients connect to {url}mcp.\n\nThis link signs you in to the dashboard, once:\n  {dashboard}\n\nCtrl-C stops the demo."
    );
    output.result(
        &json!({ "env_id": env_id, "revision": revision, "url": url, "token": token, "dashboard_url": dashboard }),
        &text,
    );
    Ok(serving.await.map_err(anyhow::Error::from)?)
}

/// So that the dashboard has a run to look at.
async fn replay_example(client: &Client, stored: &Stored) -> Result<(), Failure> {
    let source = Source { name: "conversations.jsonl".to_owned(), text: CONVERSATIONS.to_owned() };
    let recordings = replay::read(&source, &stored.suite.scenarios).map_err(Failure::invalid_files)?;
    let (revision, sets, inputs) = (stored.revision.clone(), stored.sets.clone(), stored.fingerprints.clone());
    let subject = Subject { kind: RunKind::Replay, revision, sets, branch: None, commit: None, inputs };
    let new = NewRun { subject, plan: replay::plan(&recordings) };
    let run: Run = client.post(&["api", "v1", "environments", &stored.env_id, "runs"], &new).await?;
    let runner = Runner {
        client,
        run_id: &run.run_id,
        env_id: &stored.env_id,
        suite: &stored.suite,
        cast: Cast::default(),
        scrubber: Default::default(),
        folders: &[],
        on_attempt: &|_| {},
        stop: Default::default(),
    };
    runner.replay(recordings, 4).await?;
    client.post::<Report>(&["api", "v1", "runs", &run.run_id, "end"], &RunEnd::default()).await.map(drop)
}

async fn show_calls(client: &Client, env_id: &str, output: &Output) -> Result<(), Failure> {
    let refund = ("refund_invoice", json!({ "invoice_id": "inv_7" }));
    let profile = ("get_user_profile", json!({ "user_id": "u_1" }));
    let stories: [(&str, &[&(&str, Value)]); 2] = [
        ("In one session, a refund changes the world:", &[&refund, &refund, &profile]),
        ("Another session has a world of its own:", &[&profile]),
    ];
    for (title, calls) in stories {
        let session: OpenedSession = client.post(&["mock", env_id, "sessions"], &OpenSession::default()).await?;
        output.note(title);
        for (tool, args) in calls {
            let reply: CallReply = client.post(&["mock", env_id, "sessions", &session.id, "tools", tool], args).await?;
            output.note(format_args!("  {tool} {args}\n    {}", json!(reply)));
        }
        output.note("");
    }
    Ok(())
}
