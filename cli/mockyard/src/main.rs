//! The one binary: arguments and printing.

mod backend;
mod commands;
mod embedded;
mod logs;
mod output;
mod publish;
mod report;
mod runs;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use clap::{Args, CommandFactory, Parser, Subcommand};
use mockyard_authoring::converter;
use mockyard_server::workers;
use mockyard_spec::failure::Failure;

use crate::{
    commands::{
        agentforce, audit, call, check, compile_js, corpus, demo, deploy, env, generate, import, init, login, member,
        replay, scan, serve, token, upkeep, workspace,
    },
    output::Output,
};

#[global_allocator]
static ALLOCATOR: workers::Allocator = workers::Allocator;

/// Stateful mock environments for testing AI agents.
#[derive(Parser)]
#[command(name = "mockyard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Common {
    /// Print one JSON document on stdout
    #[arg(long, global = true)]
    json: bool,
    /// The plurai_sim folder [default: the nearest one at or above this directory]
    #[arg(long, global = true, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The saved environment to work in [default: the active one]
    #[arg(long, global = true, value_name = "NAME")]
    env: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a small billing example, and show a few calls
    Demo(demo::Options),
    /// Run the service
    Serve(Box<serve::Options>),
    /// Start a plurai_sim folder
    Init,
    /// Read an agent's source, and write its config and its harness
    Scan(scan::Options),
    /// Add the tools of an API document or an MCP server, or learn from production conversations
    Import(import::Options),
    /// Write records, handlers, scenarios and evals
    Generate(generate::Options),
    /// Test the suite itself, with no agent and no model
    Audit(audit::Options),
    /// Validate every file offline, and show how each tool will be answered
    Check,
    /// Upload the folder and deploy it
    Deploy(deploy::Options),
    /// Try a tool
    Call(call::Options),
    /// Run the agent through the scenarios, and grade it
    Run(commands::run::Options),
    /// Play recorded conversations against the mock, and grade them
    Replay(replay::Options),
    /// Show a stored run
    Report(commands::report::Options),
    /// Save, switch, list and pull environments
    #[command(subcommand)]
    Env(env::Command),
    /// Work with the environment's documents
    #[command(subcommand)]
    Corpus(corpus::Command),
    /// Prepare a Salesforce org for runs
    #[command(subcommand)]
    Agentforce(agentforce::Command),
    /// Print the JSON Schema of plurai.config.yaml
    Schema,
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Log in to a service, through the browser or with a token
    Login(login::Options),
    /// Forget the saved login
    Logout,
    /// Show the workspace and the role in use
    Whoami,
    /// Make, list and revoke API tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Invite, list and remove members
    #[command(subcommand)]
    Member(member::Command),
    /// For the operator: manage workspaces, directly in the service's store
    Workspace(workspace::Options),
    /// For the operator: copy the service's store to a file
    Backup(upkeep::Backup),
    /// For the operator: fill a store from a backup
    Restore(upkeep::Restore),
    /// For the operator: delete old runs and unused content now
    Prune(upkeep::Prune),
    #[command(hide = true)]
    CompileJs(compile_js::Options),
}

fn main() -> ExitCode {
    let exit = |has_ended_well: bool| if has_ended_well { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    match std::env::args_os().nth(1).as_deref().and_then(std::ffi::OsStr::to_str) {
        Some(workers::WORKER_ARGUMENT) => return exit(workers::run_worker().is_ok()),
        Some(converter::ARGUMENT) => return exit(converter::serve().is_ok()),
        _ => {}
    }
    let Cli { command, common } = Cli::parse();
    let mut output = Output::new(common);
    // Room for parsing a file that nests as deeply as the limit allows.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(16 << 20).build();
    let runtime = runtime.map_err(|cause| Failure::from(anyhow::Error::from(cause)));
    let ran = runtime.and_then(|runtime| {
        let ran = runtime.block_on(run(command, &mut output));
        // Whatever still computes was given up on.
        runtime.shutdown_timeout(Duration::from_secs(1));
        ran
    });
    ran.unwrap_or_else(|failure| output.fail(failure))
}

async fn run(command: Command, output: &mut Output) -> Result<ExitCode, Failure> {
    match command {
        Command::Call(options) => return call::run(options, output).await,
        Command::Scan(options) => return scan::run(options, output).await,
        Command::Import(options) => return import::run(options, output).await,
        Command::Generate(options) => generate::run(options, output).await?,
        Command::Audit(_) => return audit::run(output).await,
        Command::Check => return check::run(output).await,
        Command::Run(options) => return commands::run::run(options, output).await,
        Command::Replay(options) => return replay::run(options, output).await,
        Command::Report(options) => return commands::report::run(options, output).await,
        Command::Corpus(command) => corpus::run(command, output).await?,
        Command::Agentforce(command) => agentforce::run(command, output).await?,
        Command::Env(command) => env::run(command, output).await?,
        Command::Demo(options) => demo::run(options, output).await?,
        Command::Deploy(options) => deploy::run(options, output).await?,
        Command::CompileJs(options) => compile_js::run(options)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mockyard", &mut script);
            output.line(String::from_utf8_lossy(&script).trim_end());
        }
        Command::Init => init::run(output)?,
        Command::Login(options) => login::run(options, output).await?,
        Command::Logout => login::logout(output).await?,
        Command::Whoami => login::whoami(output).await?,
        Command::Token(command) => token::run(command, output).await?,
        Command::Member(command) => member::run(command, output).await?,
        Command::Schema => output.line(format!("{:#}", mockyard_spec::config::Config::schema())),
        Command::Serve(options) => serve::run(*options, output).await?,
        Command::Workspace(command) => workspace::run(command, output).await?,
        Command::Backup(options) => upkeep::back_up(options, output).await?,
        Command::Restore(options) => upkeep::restore(options, output).await?,
        Command::Prune(options) => upkeep::prune(options, output).await?,
    }
    Ok(ExitCode::SUCCESS)
}
