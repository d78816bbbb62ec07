//! Passes each function that has a tool's name through the SDK where it is defined, so that no alias escapes.
//! Text is only inserted, and a line break only at the end, so lines keep their numbers.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use mockyard_spec::words::squash;
use oxc::{
    allocator::Vec as List,
    ast::ast::*,
    ast_visit::{Visit, walk},
    span::{GetSpan, Span},
};
use serde_json::Value;

use crate::{lower::name_of, tools::BODY_KEYS};

const DEFINE: &str = r#"globalThis[Symbol.for("mockyard.define")]"#;

#[derive(Default)]
struct Insertions {
    tools: HashSet<String>,
    /// From `export { lookUp as getUser }` and `tool(lookUp, { name: "getUser" })`: the tool's name for each local one.
    renamed: HashMap<String, Value>,
    texts: Vec<(u32, String)>,
    wrapped: HashSet<Span>,
    /// What a `module.exports = { … }` held, if it has been changed.
    exported: Option<String>,
}

pub fn rewrite(program: &Program, tools: &[String]) -> String {
    let mut insertions = Insertions { tools: tools.iter().map(|name| squash(name)).collect(), ..Default::default() };
    for statement in &program.body {
        let Statement::ExportNamedDeclaration(export) = statement else { continue };
        for specifier in &export.specifiers {
            let tool = insertions.tool(Some(specifier.exported.name().as_str()));
            insertions.renamed.extend(tool.map(|tool| (specifier.local.name().to_string(), tool)));
        }
    }
    let mut bodies = Bodies::default();
    bodies.visit_program(program);
    for (body, names) in bodies.0 {
        // A function that several tools share is none of them.
        let tool = if let [name] = &names[..] { insertions.tool(name.as_ref()) } else { None };
        insertions.renamed.extend(tool.map(|tool| (body, tool)));
    }
    insertions.visit_program(program);
    insertions.texts.sort_by_key(|(at, _)| *at);
    let (mut text, mut done) = (String::new(), 0);
    for (at, inserted) in &insertions.texts {
        text.extend([&program.source_text[done..*at as usize], inserted]);
        done = *at as usize;
    }
    // Node finds a CommonJS module's names in its text, and stops at the first value that is a call.
    let exported = insertions.exported.map_or_default(|entries| format!("\n;0 && (module.exports = {{ {entries} }});"));
    text + &program.source_text[done..] + &exported
}

impl Insertions {
    /// As a literal, if it is a tool's.
    fn tool(&self, name: Option<impl AsRef<str>>) -> Option<Value> {
        name.filter(|name| self.tools.contains(&squash(name.as_ref()))).map(|name| name.as_ref().into())
    }

    fn surround(&mut self, span: Span, before: String, after: String) {
        if self.wrapped.insert(span) {
            self.texts.extend([(span.start, before), (span.end, after)]);
        }
    }

    fn tool_of_variable(&self, name: Option<&str>) -> Option<Value> {
        self.tool(name).or_else(|| self.renamed.get(name?).cloned())
    }

    fn wrap(&mut self, tool: Option<Value>, value: Option<&Expression>) {
        let (Some(name), Some(value)) = (tool, value.map(Expression::get_inner_expression)) else { return };
        // The SDK takes a plain call as proof that the tool is intercepted, before it has run. `.call` is no proof.
        let (certain, possible) = (format!("{DEFINE}({name}, "), format!("{DEFINE}.call(null, {name}, "));
        match value {
            _ if value.is_function() => self.surround(value.span(), certain, ")".to_owned()),
            Expression::CallExpression(call) => {
                let arguments = || call.arguments.iter().filter_map(Argument::as_expression);
                // Such as `withRetries(async () => …)`, which makes a function.
                let before = if arguments().any(Expression::is_function) { certain } else { possible };
                self.surround(value.span(), before, ")".to_owned());
                arguments()
                    .filter_map(as_object)
                    .filter(|options| name_in(options).is_none())
                    .for_each(|options| self.wrap_body(&name, options));
            }
            Expression::Identifier(_) => self.surround(value.span(), possible, ")".to_owned()),
            _ => {}
        }
    }

    /// The agent may call a framework's tool itself, as in `tools.search.execute(…)`.
    fn wrap_body(&mut self, tool: &Value, options: &ObjectExpression) {
        for property in &options.properties {
            if property.key().and_then(name_of).is_some_and(|key| BODY_KEYS.contains(&key.as_str())) {
                self.wrap_property(tool.clone(), property);
            }
        }
    }

    fn wrap_property(&mut self, tool: Value, property: &ObjectPropertyKind) {
        let key = Value::from(property.key().and_then(name_of));
        match property {
            ObjectPropertyKind::MethodProperty(method) if method.kind == ObjectMethodKind::Method => {
                self.surround(method.span, format!("{key}: {DEFINE}({tool}, {{ "), format!(" }}[{key}])"));
            }
            ObjectPropertyKind::ObjectProperty(property) if property.shorthand => {
                self.surround(property.span, format!("{key}: {DEFINE}.call(null, {tool}, "), ")".to_owned());
            }
            ObjectPropertyKind::ObjectProperty(property) => self.wrap(Some(tool), Some(&property.value)),
            _ => {}
        }
    }
}

fn as_object<'a, 'b>(expression: &'b Expression<'a>) -> Option<&'b ObjectExpression<'a>> {
    if let Expression::ObjectExpression(object) = expression.get_inner_expression() { Some(object) } else { None }
}

/// Its keys, and the modules that it spreads, in the form that Node reads.
fn outline(exports: &ObjectExpression) -> String {
    let entry = |property: &ObjectPropertyKind| match property {
        ObjectPropertyKind::SpreadProperty(spread) => {
            let Expression::CallExpression(call) = &spread.argument else { return None };
            Some(format!("...require({})", Value::from(call.common_js_require()?.value.as_str()?)))
        }
        named => Some(format!("{}: module", Value::from(name_of(named.key()?)?))),
    };
    exports.properties.iter().filter_map(entry).join(", ")
}

fn name_in<'b>(options: &'b ObjectExpression) -> Option<&'b str> {
    let mut properties = options.properties.iter().filter_map(ObjectPropertyKind::as_property);
    let name = properties.find(|property| property.key.is_specific_static_name("name"))?;
    if let Expression::StringLiteral(text) = &name.value { text.value.as_str() } else { None }
}

/// The body and the name in LangChain's `tool(body, { name })`.
fn as_tool<'a, 'b>(call: &'b CallExpression<'a>) -> Option<(&'b Expression<'a>, Option<&'b str>)> {
    let argument = |index: usize| call.arguments.get(index)?.as_expression();
    let body = argument(0).filter(|_| call.callee_name() == Some("tool"))?;
    Some((body, argument(1).and_then(as_object).and_then(name_in)))
}

/// For each variable that is a tool's body, the names of those tools.
#[derive(Default)]
struct Bodies(HashMap<String, Vec<Option<String>>>);

impl<'a> Visit<'a> for Bodies {
    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if let Some((Expression::Identifier(body), name)) = as_tool(call) {
            self.0.entry(body.name.to_string()).or_default().push(name.map(str::to_owned));
        }
        walk::walk_call_expression(self, call);
    }
}

fn declared<'a>(statement: &'a Statement<'a>) -> Option<&'a Function<'a>> {
    match statement {
        Statement::FunctionDeclaration(function) => Some(function),
        Statement::ExportDeclaration(export) => match &export.declaration {
            Declaration::FunctionDeclaration(function) => Some(function),
            _ => None,
        },
        Statement::ExportDefaultDeclaration(export) => match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => Some(function),
            _ => None,
        },
        _ => None,
    }
}

impl<'a> Visit<'a> for Insertions {
    /// Declarations are hoisted, so they can be replaced before anything has taken hold of them.
    fn visit_statements(&mut self, statements: &List<'a, Statement<'a>>) {
        for name in
            statements.iter().filter_map(declared).filter(|function| function.body.is_some()).filter_map(Function::name)
        {
            if let Some(literal) = self.tool_of_variable(Some(name.as_str())) {
                self.texts.push((statements[0].span().start, format!(";{name} = {DEFINE}({literal}, {name});")));
            }
        }
        walk::walk_statements(self, statements);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let tool = self.tool_of_variable(declarator.id.get_identifier_name().map(|name| name.as_str()));
        self.wrap(tool, declarator.init.as_ref());
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        self.wrap(self.tool(assignment.left.get_identifier_name()), Some(&assignment.right));
        let inserted = self.texts.len();
        walk::walk_assignment_expression(self, assignment);
        if self.texts.len() > inserted
            && assignment
                .left
                .as_member_expression()
                .is_some_and(|place| place.is_specific_member_access("module", "exports"))
        {
            self.exported = as_object(&assignment.right).map(outline);
        }
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        match expression {
            Expression::FunctionExpression(function) => {
                self.wrap(self.tool(function.name().map(|name| name.as_str())), Some(expression));
            }
            Expression::ObjectExpression(options) => {
                self.tool(name_in(options)).iter().for_each(|tool| self.wrap_body(tool, options));
            }
            Expression::CallExpression(call) if let Some((body, name)) = as_tool(call) => {
                self.wrap(self.tool(name), Some(body));
            }
            _ => {}
        }
        walk::walk_expression(self, expression);
    }

    fn visit_object_property_kind(&mut self, property: &ObjectPropertyKind<'a>) {
        // In `{ getUser }`, the variable has been seen to already.
        let is_shorthand = property.as_property().is_some_and(|property| property.shorthand);
        if let Some(tool) = self.tool(property.key().and_then(name_of)).filter(|_| !is_shorthand) {
            self.wrap_property(tool, property);
        }
        walk::walk_object_property_kind(self, property);
    }

    fn visit_property_definition(&mut self, property: &PropertyDefinition<'a>) {
        self.wrap(self.tool(name_of(&property.key)), property.value.as_ref());
        walk::walk_property_definition(self, property);
    }

    fn visit_class_body(&mut self, class: &ClassBody<'a>) {
        for element in &class.body {
            if let ClassElement::MethodDefinition(method) = element
                && method.kind == MethodDefinitionKind::Method
                && method.value.body.is_some()
                && let Some(name) = self.tool(name_of(&method.key))
            {
                let place = format!("this{}[{name}]", if method.r#static { "" } else { ".prototype" });
                self.texts.push((class.span.start + 1, format!("static {{ {place} = {DEFINE}({name}, {place}); }}")));
            }
        }
        walk::walk_class_body(self, class);
    }
}
