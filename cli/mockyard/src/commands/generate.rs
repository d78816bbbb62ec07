use mockyard_spec::{failure::Failure, words};
use mockyard_suite::generate::{self, Request};

use super::audit;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Options {
    /// Only these parts [default: all]
    #[arg(value_name = "PART")]
    parts: Vec<Part>,
    /// Another seed gives other records and calls
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many records to make of each entity type
    #[arg(long, value_name = "N", default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    records: u32,
    /// Call no model, even if the config names `models.generator`
    #[arg(long)]
    no_model: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Records,
    Handlers,
    Scenarios,
    Evals,
}

pub async fn run(options: Options, output: &mut Output) -> Result<(), Failure> {
    let folder = output.folder()?;
    let named = if options.parts.is_empty() { clap::ValueEnum::value_variants() } else { &options.parts[..] };
    let parts = named.iter().map(|part| match part {
        Part::Records => generate::Part::Records,
        Part::Handlers => generate::Part::Handlers,
        Part::Scenarios => generate::Part::Scenarios,
        Part::Evals => generate::Part::Evals,
    });
    let request = Request {
        parts: &parts.collect::<Vec<_>>(),
        seed: options.seed,
        records: options.records as usize,
        may_use_model: !options.no_model,
        on_progress: &|step| output.note(step),
    };
    let generated = generate::generate(&folder, &request).await?;
    output.keep_gitignore(&folder.project)?;
    generated.notes.iter().for_each(|note| output.note(format_args!("warning: {}", crate::report::printable(note))));
    let kept =
        (!generated.kept.is_empty()).then(|| format!("Kept your edits to {}.\n", words::all_of(&generated.kept)));
    let tokens = (generated.tokens > 0).then(|| format!("\nThe models used {} tokens.", generated.tokens));
    let text = [
        generated.coverage.table() + "\n",
        audit::text(&generated.audit) + "\n",
        kept.unwrap_or_default(),
        crate::output::wrote(&generated.written, &folder),
        tokens.unwrap_or_default(),
    ];
    output.result(&generated, &text.concat());
    Ok(())
}
