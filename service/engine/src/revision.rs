//! A revision's files, checked and made ready to answer calls.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use mockyard_spec::{
    config::{Config, Mode},
    definition::Definition,
    diagnostic::{Diagnostic, Diagnostics},
    eval::Evals,
    files::{self, Files},
    scenario::{self, Action, Scenarios},
    shape::{Reading, Shape},
    wire::ToolReport,
};

use crate::{
    answer::{self, ServedTool},
    grade,
    pack::{self, Pack},
    session::{self, Call},
    star::Handlers,
};

/// A pack, with what is wrong with its records.
pub type Built = (Pack, Vec<Diagnostic>);

#[derive(Debug)]
pub struct Revision {
    pub tools: IndexMap<String, ServedTool>,
    pub pack: Arc<Pack>,
    pub context: Shape,
    pub config: Config,
    /// Whether any tool has mode `observe`.
    pub observes: bool,
}

impl Revision {
    /// `handlers` is what a worker made of `mocks.star`. `kept` is given the way to check the records, which it may
    /// skip if it has done so before. `None` if `found` has gained an error.
    pub fn compile(
        files: &Files,
        handlers: Handlers,
        kept: impl FnOnce(&dyn Fn() -> Built) -> Built,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let missing = || Err(Diagnostic::error(files::CONFIG, "this file is missing"));
        let source = found.take(files.source(files::CONFIG).unwrap_or_else(missing))?;
        let document = source.whole();
        let root = document.root();
        let mut config = Config::read(&document, found)?;
        let Definition { tools, entities, context } = Definition::compile(&config, &root, found)?;

        let place = root.down(["world_state", "entity_types"]);
        let (pack, of_records) = kept(&|| {
            let mut found = Diagnostics::default();
            let pack = pack::build(&config.world_state, &entities, handlers.source.clone(), files, &place, &mut found);
            (pack, found.into_vec())
        });
        of_records.into_iter().for_each(|diagnostic| found.push(diagnostic));
        let pack = pack.with_handlers(&handlers.source);
        config.world_state.entity_types.values_mut().for_each(|entity| drop(entity.records.take()));

        handlers.check_names(&tools, found);
        let surroundings = answer::Surroundings {
            entities: &entities,
            context: &context.field.fields,
            handlers: &handlers,
            tool_graph: &config.tool_graph,
            surfaces: pack.surfaces(),
        };
        let tools = (tools.into_iter())
            .filter_map(|(name, tool)| {
                Some((name.clone(), found.take(answer::plan(tool, &surroundings, &root.down(["tools", &name])))?))
            })
            .collect();
        let observes = config.tools.values().any(|tool| tool.mode == Mode::Observe);
        (!found.has_errors()).then(|| Self { tools, pack: Arc::new(pack), context, config, observes })
    }

    pub fn report(&self) -> Vec<ToolReport> {
        self.tools.values().map(|tool| tool.report.clone()).collect()
    }

    /// Reads the scenarios among `files`, checking that a session can start from each.
    pub fn scenarios(&self, files: &Files, found: &mut Diagnostics) -> Scenarios {
        scenario::read(files, found, |scenario, place, found| {
            session::check_scenario(self, scenario, place, found);
            grade::check_expectations(self, scenario, place, found);
        })
    }

    /// Reads the evals among `files`, checking that what they name exists.
    pub fn evals(&self, files: &Files, found: &mut Diagnostics) -> Evals {
        Evals::read(files, found, |check, place, found| grade::check_eval(self, check, place, found))
    }

    /// `None` for a tool that runs for real, which the mock cannot perform.
    pub fn mock_call(&self, action: &Action) -> Option<Call> {
        let tool = &self.tools.get(&action.tool).filter(|served| served.tool.mode == Mode::Mock)?.tool;
        let mut args = action.args.clone().into();
        // This gives YAML's values their declared types. Arguments that do not fit are refused by the call itself.
        tool.arguments.admit(&mut args, Reading::YAML).ok();
        Some(Call::new(&action.tool, args))
    }

    /// Where the clock starts unless a scenario or a request says otherwise.
    pub fn start_time(&self) -> Option<Timestamp> {
        self.config.world_state.now.map(|moment| moment.0)
    }
}
