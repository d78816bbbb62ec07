//! What the Node SDK's loader runs for each of a project's files.

use std::io::{Write, read_to_string, stdin, stdout};

use anyhow::Context;
use mockyard_spec::failure::Failure;

#[derive(clap::Args)]
pub struct Options {
    /// The name of the source that is on standard input
    file: String,
    /// A tool whose functions are to be intercepted
    #[arg(long = "tool", value_name = "NAME", allow_hyphen_values = true)]
    tools: Vec<String>,
}

pub fn run(Options { file, tools }: Options) -> Result<(), Failure> {
    let text = read_to_string(stdin()).context("cannot read the source")?;
    let code = mockyard_script::compile(&file, &text, &tools)?;
    Ok(stdout().write_all(code.as_bytes()).context("cannot write the code")?)
}
