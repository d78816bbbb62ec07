//! The state that OpenAI's, ADK's, LlamaIndex's and Strands' agents start a conversation with.

use itertools::Itertools;

use super::{PLACEHOLDER, Setting};
use crate::{
    frameworks::{Framework, among},
    python::{Code, Kind, Site},
    types::{Types, stating_required},
};

impl<'a> Setting<'a> {
    pub(super) fn read_run_context(&mut self, code: &Code<'a>) {
        let hints = code.scopes().flat_map(|scope| {
            scope.block.parameters.iter().filter_map(move |given| Some(scope.header(given.annotation.as_ref()?)))
        });
        let typed = hints
            .chain(code.calls.iter().filter_map(|call| call.site.callee()))
            .filter(|hint| among(hint.node.last_name(), "RunContextWrapper ToolContext Agent"));
        let given =
            code.calls.iter().filter_map(|call| call.site.keyword("context")?.outcome().value()?.called().class());
        self.context_class = typed
            .flat_map(Site::subscripts)
            .filter_map(|inner| inner.meaning().class())
            .chain(given)
            .find(|class| class.is_top_level());
        self.fields
            .extend(self.context_class.into_iter().flat_map(|class| stating_required(Types::default().fields(class))));
    }

    pub(super) fn read_session_state(&mut self, code: &Code<'a>, state_updates: &[String]) {
        let keyword = |name: &'static str| code.calls.iter().filter_map(move |call| call.site.keyword(name)?.text());
        let targets = code.scopes().flat_map(|scope| {
            scope
                .block
                .statements
                .iter()
                .filter_map(move |statement| Some(scope.site(statement.target.as_ref()?).key_read()?.0.to_owned()))
        });
        let written = keyword("output_key").chain(targets).chain(state_updates.iter().cloned()).collect_vec();
        let instructions = keyword("instruction").collect_vec();
        let placeholders = instructions
            .iter()
            .flat_map(|text| PLACEHOLDER.captures_iter(text))
            .map(|found| (found[1].to_owned(), found.get(2).is_none()));
        let is_state = |site: &Site| {
            site.owner().is_some_and(|of| matches!(of.kind(), Kind::Attribute(_, name) if name == "state"))
        };
        let reads =
            code.expressions().filter(is_state).filter_map(Site::key_read).map(|(key, _)| (key.to_owned(), false));
        placeholders
            .chain(reads)
            .filter(|(key, _)| !written.contains(key))
            .for_each(|(key, is_required)| self.need(&key, None, is_required));
    }

    /// LlamaIndex's and Strands' state, which a scenario may preset.
    pub(super) fn read_own_state(&mut self, code: &Code<'a>) {
        let preset = code
            .calls
            .iter()
            .filter(|call| Framework::of(&call.path).is_some())
            .filter_map(|call| call.site.argument(&["initial_state", "state"]));
        let is_state = |site: &Site| {
            site.owner()
                .is_some_and(|of| of.source().ends_with("invocation_state") || of.source().ends_with("agent.state"))
        };
        let read = code.expressions().filter(is_state).filter_map(Site::key_read).map(|(key, _)| key.to_owned());
        preset.flat_map(Site::entries).map(|(key, _)| key).chain(read).for_each(|key| self.need(&key, None, false));
    }
}
