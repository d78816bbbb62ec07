use std::process::ExitCode;

use mockyard_spec::{
    failure::{Exit, Failure},
    words::count,
};
use mockyard_suite::audit::{self, Audit};

use crate::output::Output;

#[derive(clap::Args)]
pub struct Options {
    /// An audit always works on the files here, so this changes nothing
    #[arg(long)]
    local: bool,
}

pub async fn run(output: &mut Output) -> Result<ExitCode, Failure> {
    let rehearsal = mockyard_suite::rehearse(&output.folder()?.read()?).await?;
    if rehearsal.scenarios.is_empty() {
        return Err(Failure::usage("there is no scenario to audit")
            .hint("write one in scenarios.yaml, or run `mockyard generate`"));
    }
    let audit = audit::suite(&rehearsal).await?;
    output.result(&audit, &text(&audit));
    Ok(exit_code(&audit))
}

pub fn text(audit: &Audit) -> String {
    let line = |finding: &audit::Finding| {
        format!("{}: {}\n  {}\n", finding.scenario.as_deref().unwrap_or("evals"), finding.kind, finding.message)
    };
    let judged = match audit.left_to_judges.len() {
        0 => String::new(),
        some => format!(" In {}, only a judge can fail a silent agent.", count(some, "scenario")),
    };
    let (scenarios, plays, findings) =
        (count(audit.scenarios, "scenario"), count(audit.plays, "play"), count(audit.findings.len(), "finding"));
    crate::report::printable(&format!(
        "{}Audited {scenarios} in {plays}: {findings}.{judged}",
        audit.findings.iter().map(line).collect::<String>()
    ))
}

pub fn exit_code(audit: &Audit) -> ExitCode {
    if audit.findings.is_empty() { ExitCode::SUCCESS } else { Exit::FellShort.into() }
}
