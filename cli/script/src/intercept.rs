//! Passes each function that has a tool's name through the SDK where it is defined, so that no alias escapes.
//! Text is only inserted, and never a line break, so lines keep their numbers.

use std::collections::HashSet;

use mockyard_spec::words::squash;
use oxc::{
    allocator::Vec as List,
    ast::ast::*,
    ast_visit::{Visit, walk},
    span::{GetSpan, Span},
};
use serde_json::Value;

const DEFINE: &str = r#"globalThis[Symbol.for("mockyard.define")]"#;

#[derive(Default)]
struct Insertions {
    tools: HashSet<String>,
    texts: Vec<(u32, String)>,
    wrapped: HashSet<Span>,
}

pub fn rewrite(program: &Program, tools: &[String]) -> String {
    let mut insertions = Insertions { tools: tools.iter().map(|name| squash(name)).collect(), ..Default::default() };
    insertions.visit_program(program);
    insertions.texts.sort_by_key(|(at, _)| *at);
    let (mut text, mut done) = (String::new(), 0);
    for (at, inserted) in &insertions.texts {
        text.extend([&program.source_text[done..*at as usize], inserted]);
        done = *at as usize;
    }
    text + &program.source_text[done..]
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

    fn wrap(&mut self, name: Option<impl AsRef<str>>, value: Option<&Expression>) {
        let (Some(name), Some(value)) = (self.tool(name), value.map(Expression::get_inner_expression)) else { return };
        match value {
            _ if value.is_function() => self.surround(value.span(), format!("{DEFINE}({name}, "), ")".to_owned()),
            // Such as `withRetries(async () => …)`, which makes a function.
            Expression::CallExpression(call)
                if call.arguments.iter().filter_map(Argument::as_expression).any(Expression::is_function) =>
            {
                let before = format!(r#"((made) => typeof made === "function" ? {DEFINE}({name}, made) : made)("#);
                self.surround(value.span(), before, ")".to_owned());
            }
            _ => {}
        }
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
            if let Some(literal) = self.tool(Some(name.as_str())) {
                self.texts.push((statements[0].span().start, format!(";{name} = {DEFINE}({literal}, {name});")));
            }
        }
        walk::walk_statements(self, statements);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        self.wrap(declarator.id.get_identifier_name().map(|name| name.as_str()), declarator.init.as_ref());
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        self.wrap(assignment.left.get_identifier_name(), Some(&assignment.right));
        walk::walk_assignment_expression(self, assignment);
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        if let Expression::FunctionExpression(function) = expression {
            self.wrap(function.name().map(|name| name.as_str()), Some(expression));
        }
        walk::walk_expression(self, expression);
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        match self.tool(property.key.static_name()) {
            Some(name) if property.method => {
                self.surround(property.span, format!("{name}: {DEFINE}({name}, {{ "), format!(" }}[{name}])"));
            }
            _ if property.kind == PropertyKind::Init => self.wrap(property.key.static_name(), Some(&property.value)),
            _ => {}
        }
        walk::walk_object_property(self, property);
    }

    fn visit_property_definition(&mut self, property: &PropertyDefinition<'a>) {
        self.wrap(property.key.static_name(), property.value.as_ref());
        walk::walk_property_definition(self, property);
    }

    fn visit_class_body(&mut self, class: &ClassBody<'a>) {
        for element in &class.body {
            if let ClassElement::MethodDefinition(method) = element
                && method.kind == MethodDefinitionKind::Method
                && method.value.body.is_some()
                && let Some(name) = self.tool(method.key.static_name())
            {
                let place = format!("this{}[{name}]", if method.r#static { "" } else { ".prototype" });
                self.texts.push((class.span.start + 1, format!("static {{ {place} = {DEFINE}({name}, {place}); }}")));
            }
        }
        walk::walk_class_body(self, class);
    }
}
