//! `replay` for conversations that name no scenario: nothing is graded, and only the mock is measured.

use std::{collections::BTreeMap, process::ExitCode};

use mockyard_engine::session::Call;
use mockyard_import::traces::Conversation;
use mockyard_runner::replay::{self, Step};
use mockyard_spec::{
    config::Mode,
    failure::{Exit, Failure},
    run::Fidelity,
    wire::CallReply,
};
use serde_json::json;

use crate::{output::Output, report::printable};

const SHOWN: usize = 20;

pub async fn measure(
    conversations: &[Conversation],
    is_strict: bool,
    output: &mut Output,
) -> Result<ExitCode, Failure> {
    let rehearsal = mockyard_suite::rehearse(&output.folder()?.read()?).await?;
    let (mut by_tool, mut differences) = (BTreeMap::<&str, Fidelity>::new(), Vec::new());
    for conversation in conversations {
        let begun = rehearsal.begin(rehearsal.scenarios.get(&conversation.scenario_id()));
        let mut take = begun.map_err(|problem| Failure::usage(problem.sentence("a session")))?;
        for step in &conversation.steps {
            let Step::Call { tool, args, result } = step else { continue };
            let is_real = rehearsal.revision.tools.get(tool).is_some_and(|served| served.tool.mode != Mode::Mock);
            let call =
                Call { observed: is_real.then(|| replay::outcome(result.clone())), ..Call::new(tool, args.clone()) };
            let entry = rehearsal
                .call(&mut take, &call)
                .await?
                .map_err(|bug| Failure::new(Exit::NotMeasured, "handler_failed", bug))?;
            let Some(recorded) = result.as_ref().filter(|_| !is_real) else { continue };
            let reply = CallReply {
                seq: entry.seq,
                result: entry.result.clone(),
                error: entry.error.clone(),
                warnings: Vec::new(),
            };
            let fidelity = by_tool.entry(tool).or_default();
            replay::compare(fidelity, tool, recorded, &reply);
            differences.extend(fidelity.differences.drain(..).map(|difference| (&conversation.id, difference)));
        }
    }
    let (total, matched) =
        by_tool.values().fold((0, 0), |(total, matched), one| (total + one.total, matched + one.matched));
    let shown = differences.iter().take(SHOWN).map(|(id, difference)| format!("{id}  {difference}\n"));
    let rows = by_tool.iter().map(|(tool, one)| format!("{:>6} of {:<6} {tool}\n", one.matched, one.total));
    let text =
        format!("{}The mock matched {matched} of {total} recorded results.", shown.chain(rows).collect::<String>());
    let differences: Vec<_> =
        differences.iter().map(|(id, difference)| json!({ "conversation": id, "difference": difference })).collect();
    output.result(
        &json!({ "calls": { "total": total, "matched": matched }, "tools": by_tool, "differences": differences }),
        &printable(&text),
    );
    Ok(if is_strict && (total == 0 || matched < total) { Exit::FellShort.into() } else { ExitCode::SUCCESS })
}
