//! A run's report, for the terminal and for files.

mod junit;
mod markdown;
mod phrases;
mod terminal;

use std::{fs, path::PathBuf};

use anyhow::Context;
use mockyard_engine::report::compare;
use mockyard_spec::{failure::Failure, json::Json, report::Report};

pub use self::{phrases::printable, terminal::transcript};
use crate::output::Output;

#[derive(clap::Args)]
#[group(id = "report")]
pub struct Options {
    /// Compare with an earlier run: its id, its JSON report, or branch:NAME
    #[arg(long, value_name = "RUN")]
    pub baseline: Option<String>,
    /// Also write the report to a file: .md for Markdown, .json, or .xml for JUnit
    #[arg(long = "report", id = "files", value_name = "FILE", value_parser = report_file)]
    files: Vec<(PathBuf, Render)>,
}

type Render = fn(&Report) -> String;

fn report_file(text: &str) -> Result<(PathBuf, Render), &'static str> {
    let render: Render = match text.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "md" | "markdown" => markdown::render,
        "json" => |report| format!("{}\n", Json::of(report).text()),
        "xml" => junit::render,
        _ => return Err("its name must end in .md, .json or .xml"),
    };
    Ok((text.into(), render))
}

impl Options {
    pub fn show(&self, report: &mut Report, baseline: Option<&Report>, output: &Output) -> Result<(), Failure> {
        report.baseline = baseline.and_then(|baseline| compare(baseline, report));
        let written = self.files.iter().try_for_each(|(path, render)| {
            let written =
                path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, render(report)));
            written.with_context(|| {
                format!("cannot write {}; `mockyard report {}` can try again", path.display(), report.run_id)
            })
        });
        written?;
        output.result(report, &terminal::render(report));
        Ok(())
    }
}
