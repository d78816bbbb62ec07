//! What `mocks.star` defines, and how its functions fit the config's tools.

use std::{collections::BTreeSet, ops::Range};

use indexmap::{IndexMap, IndexSet};
use mockyard_spec::{
    config::Mode,
    diagnostic::{Diagnostic, Diagnostics},
    field::Field,
    files,
    json::Json,
    tool::{Arguments, Tool},
    words,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Handlers {
    pub source: String,
    pub functions: IndexMap<String, Function>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    /// Of its name.
    pub span: Range<usize>,
    pub line: usize,
    /// The first is the world.
    pub parameters: Vec<Parameter>,
    pub takes_any_keyword: bool,
    pub is_called: bool,
    /// The names that its body uses.
    pub uses: BTreeSet<String>,
    /// Each method that its body calls with a literal first, such as `("get", "invoice")`.
    pub literal_calls: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub has_default: bool,
}

impl Function {
    /// The keyword arguments for a call. An optional one that the function cannot do without is `None`.
    pub(crate) fn arguments(&self, mut args: Value) -> Json {
        if let Value::Object(given) = &mut args {
            for parameter in self.parameters[1..].iter().filter(|parameter| !parameter.has_default) {
                if !given.contains_key(&parameter.name) {
                    given.insert(parameter.name.clone(), Value::Null);
                }
            }
        }
        Json::of(&args)
    }
}

pub fn function_name(tool: &str) -> String {
    tool.replace(['-', '.', ':'], "_")
}

impl Handlers {
    pub(crate) fn for_tool(&self, tool: &str) -> Option<&Function> {
        self.functions.get(&function_name(tool))
    }

    /// The names that the function, or one that it calls, gives to `world` as a type to read, and to write.
    pub(crate) fn touched_by(&self, function: &Function) -> (BTreeSet<String>, BTreeSet<String>) {
        let (mut reached, mut next) = (IndexSet::from([&function.name]), 0);
        while let Some(name) = reached.get_index(next) {
            reached.extend(self.functions[*name].uses.iter().filter(|used| self.functions.contains_key(*used)));
            next += 1;
        }
        let named_in = |methods: &[&str]| {
            let calls = reached.iter().flat_map(|name| &self.functions[*name].literal_calls);
            calls.filter(|(method, _)| methods.contains(&method.as_str())).map(|(_, name)| name.clone()).collect()
        };
        (named_in(&["get", "find", "all"]), named_in(&["put", "delete"]))
    }

    fn error(&self, function: &Function, message: String) -> Diagnostic {
        Diagnostic::error(files::HANDLERS, message).at(&self.source, function.span.clone())
    }

    /// Checks that every valid call of `tool` is a valid call of `function`.
    /// A tool that declares no arguments takes the function's.
    pub(crate) fn fit(&self, function: &Function, tool: &mut Tool) -> Result<(), Diagnostic> {
        let name = &function.name;
        let declared = tool.arguments.fields();
        let lacks_world = |first: &Parameter| declared.contains_key(&first.name);
        let Some((_, parameters)) = function.parameters.split_first().filter(|(first, _)| !lacks_world(first)) else {
            return Err(self
                .error(function, format!("`{name}` must take the world first"))
                .help(format!("write `def {name}(world, …)`")));
        };
        if !tool.declares_arguments() {
            let field = |parameter: &Parameter| Field { required: Some(!parameter.has_default), ..Field::default() };
            let fields = parameters.iter().map(|parameter| (parameter.name.clone(), field(parameter))).collect();
            tool.arguments =
                Arguments::new(fields, !function.takes_any_keyword).expect("untyped fields make a valid schema");
            return Ok(());
        }
        if let Some(extra) =
            parameters.iter().find(|parameter| !parameter.has_default && !declared.contains_key(&parameter.name))
        {
            let message = format!("`{name}` needs `{}`, which is not an argument of the tool", extra.name);
            return Err(self.error(function, message).help(words::suggest(&extra.name, declared.keys())));
        }
        let is_taken = |argument: &&String| {
            function.takes_any_keyword || parameters.iter().any(|parameter| parameter.name == **argument)
        };
        match declared.keys().find(|argument| !is_taken(argument)) {
            Some(missing) => Err(self
                .error(function, format!("`{name}` has no parameter for the tool's argument `{missing}`"))
                .help("add it, or take the rest with `**args`")),
            None => Ok(()),
        }
    }

    /// A misspelt handler would leave its tool to inference without a word.
    pub(crate) fn check_names(&self, tools: &IndexMap<String, Tool>, found: &mut Diagnostics) {
        let modes: IndexMap<String, Mode> = tools.values().map(|tool| (function_name(&tool.name), tool.mode)).collect();
        for function in
            self.functions.values().filter(|function| !function.is_called && !function.name.starts_with('_'))
        {
            let warning = match modes.get(&function.name) {
                Some(Mode::Mock) => continue,
                Some(mode) => {
                    self.error(function, format!("`{}` is unused, as its tool has mode `{mode}`", function.name))
                }
                None => self
                    .error(function, format!("`{}` is not a tool, and nothing calls it", function.name))
                    .help(words::suggest(&function.name, modes.keys())),
            };
            found.push(warning.warning());
        }
    }
}
