//! From oxc's tree to [`Module`].

use std::{collections::HashMap, rc::Rc};

use oxc::{
    ast::ast::{self, *},
    ast_visit::{Visit, walk},
    semantic::{Scoping, SemanticBuilder},
    span::{GetSpan, Span},
    syntax::scope::ScopeFlags,
};
use serde_json::Value;

use crate::syntax::{self, Expr, Kind, Module, Node};

pub struct Lowerer<'s> {
    scoping: &'s Scoping,
    index: usize,
    pub(crate) text: &'s str,
    module: Module,
    /// Each expression is lowered once, though the walk also visits what is inside it.
    done: HashMap<Span, Expr>,
}

pub fn lower(program: &Program, index: usize) -> Module {
    let scoping = SemanticBuilder::new().build(program).semantic.into_scoping();
    let mut lowerer = Lowerer {
        scoping: &scoping,
        index,
        text: program.source_text,
        module: Module::default(),
        done: HashMap::new(),
    };
    lowerer.visit_program(program);
    lowerer.module
}

/// Nothing, for a key that is computed when the program runs.
pub(crate) fn name_of(key: &PropertyKey) -> Option<String> {
    Some(key.static_name()?.into_cow_str()?.into_owned())
}

/// What a function returns, leaving out the functions inside it.
#[derive(Default)]
struct Returns<'a>(Vec<&'a Expression<'a>>);

impl<'a> Visit<'a> for Returns<'a> {
    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        self.0.extend(self.alloc(statement).argument.as_ref());
    }

    fn visit_expression(&mut self, _: &Expression<'a>) {}

    fn visit_function(&mut self, _: &ast::Function<'a>, _: ScopeFlags) {}
}

impl Lowerer<'_> {
    pub(crate) fn node(&self, span: Span, kind: Kind) -> Expr {
        Rc::new(Node { module: self.index, span: span.start as usize..span.end as usize, kind })
    }

    fn noted(&mut self, span: Span, kind: Kind) -> Expr {
        self.module
            .nodes
            .push_mut(Rc::new(Node { module: self.index, span: span.start as usize..span.end as usize, kind }))
            .clone()
    }

    pub(crate) fn name(&mut self, reference: &IdentifierReference) -> Expr {
        let symbol = reference.reference_id.get().and_then(|id| self.scoping.get_reference(id).symbol_id());
        self.noted(reference.span, Kind::Name(symbol.map(|symbol| symbol.index())))
    }

    pub(crate) fn expr(&mut self, expression: &Expression) -> Expr {
        let (expression, span) = (expression.get_inner_expression(), expression.get_inner_expression().span());
        if let Some(done) = self.done.get(&span) {
            return done.clone();
        }
        let kind = match expression {
            Expression::Identifier(reference) => return self.name(reference),
            Expression::AwaitExpression(awaited) => return self.expr(&awaited.argument),
            Expression::LogicalExpression(either) => return self.expr(&either.right),
            Expression::StringLiteral(text) => Kind::Literal(text.value.display().to_string().into()),
            Expression::NumericLiteral(number) => Kind::Literal(if number.value.fract() == 0.0 {
                (number.value as i64).into()
            } else {
                number.value.into()
            }),
            Expression::BooleanLiteral(flag) => Kind::Literal(flag.value.into()),
            Expression::NullLiteral(_) => Kind::Literal(Value::Null),
            Expression::RegExpLiteral(pattern) => Kind::Literal(pattern.regex.pattern.text.as_str().into()),
            Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::UnaryNegation => self.text
                [span.start as usize..span.end as usize]
                .parse()
                .map_or(Kind::Unknown, |number| Kind::Literal(Value::Number(number))),
            Expression::TemplateLiteral(template) => {
                let parts = template.quasis.iter().map(|part| part.value.cooked);
                let parts: Vec<_> = parts.map(|part| part.map_or_default(|text| text.display().to_string())).collect();
                Kind::Literal(parts.join("{value}").into())
            }
            Expression::BinaryExpression(sum) if sum.operator == BinaryOperator::Addition => {
                Kind::Sum(self.expr(&sum.left), self.expr(&sum.right))
            }
            Expression::StaticMemberExpression(member) => {
                Kind::Member(self.expr(&member.object), member.property.name.to_string())
            }
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::StaticMemberExpression(member) => {
                    Kind::Member(self.expr(&member.object), member.property.name.to_string())
                }
                _ => Kind::Unknown,
            },
            Expression::ImportExpression(import) => self.import(&import.source),
            Expression::CallExpression(call) if call.callee.is_specific_id("require") => call
                .arguments
                .first()
                .and_then(Argument::as_expression)
                .map_or(Kind::Unknown, |source| self.import(source)),
            Expression::CallExpression(call) => self.call(&call.callee, &call.arguments),
            Expression::NewExpression(call) => self.call(&call.callee, &call.arguments),
            Expression::ArrayExpression(list) => {
                let item = |element: &ArrayExpressionElement| match element {
                    ArrayExpressionElement::SpreadElement(spread) => {
                        Some(Kind::Spread(self.expr(&spread.argument))).map(|kind| self.node(spread.span, kind))
                    }
                    element => element.as_expression().map(|item| self.expr(item)),
                };
                Kind::List(list.elements.iter().filter_map(item).collect())
            }
            Expression::ObjectExpression(object) => {
                let entry = |property: &ObjectPropertyKind| match property {
                    ObjectPropertyKind::ObjectProperty(property) => {
                        Some((Some(name_of(&property.key)?), self.expr(&property.value)))
                    }
                    ObjectPropertyKind::MethodProperty(method) => {
                        Some((Some(name_of(&method.key)?), self.function(&method.value)))
                    }
                    ObjectPropertyKind::SpreadProperty(spread) => Some((None, self.expr(&spread.argument))),
                };
                Kind::Object(object.properties.iter().filter_map(entry).collect())
            }
            Expression::FunctionExpression(function) => return self.function(function),
            Expression::ArrowFunctionExpression(arrow) => {
                let mut returns = Returns::default();
                match arrow.get_expression() {
                    Some(only) => returns.0.push(only),
                    None => returns.visit_arrow_function_expression(arrow),
                }
                self.callable(span, None, &arrow.params, returns)
            }
            Expression::ClassExpression(class) => return self.class(class),
            _ => Kind::Unknown,
        };
        let node = self.noted(span, kind);
        self.done.entry(span).or_insert(node).clone()
    }

    fn import(&self, source: &Expression) -> Kind {
        if let Expression::StringLiteral(text) = source {
            Kind::Import(text.value.display().to_string())
        } else {
            Kind::Unknown
        }
    }

    fn call(&mut self, callee: &Expression, arguments: &[Argument]) -> Kind {
        Kind::Call(
            self.expr(callee),
            arguments.iter().filter_map(Argument::as_expression).map(|argument| self.expr(argument)).collect(),
        )
    }

    fn function(&mut self, function: &ast::Function) -> Expr {
        if let Some(done) = self.done.get(&function.span) {
            return done.clone();
        }
        let mut returns = Returns::default();
        function.body.iter().for_each(|body| returns.visit_function_body(body));
        let kind =
            self.callable(function.span, function.name().map(|name| name.to_string()), &function.params, returns);
        let node = self.node(function.span, kind);
        self.done.entry(function.span).or_insert(node).clone()
    }

    fn callable(&mut self, span: Span, name: Option<String>, parameters: &FormalParameters, returns: Returns) -> Kind {
        self.module.functions.push(span.start as usize..span.end as usize);
        let parameter = |parameter: &FormalParameter| syntax::Parameter {
            name: parameter.pattern.get_identifier_name().map(|name| name.to_string()),
            schema: parameter
                .type_annotation
                .as_ref()
                .map(|declared| self.schema_of(&declared.type_annotation))
                .or_else(|| self.schema_of_keys(&parameter.pattern)),
        };
        let parameters = parameters.items.iter().map(parameter).collect();
        Kind::Function(syntax::Function {
            name,
            parameters,
            returned: returns.0.into_iter().map(|value| self.expr(value)).collect(),
        })
    }

    fn class(&mut self, class: &Class) -> Expr {
        let member = |element: &ClassElement| match element {
            ClassElement::PropertyDefinition(property) => {
                Some((Some(name_of(&property.key)?), self.expr(property.value.as_ref()?)))
            }
            ClassElement::MethodDefinition(method) => Some((Some(name_of(&method.key)?), self.function(&method.value))),
            _ => None,
        };
        let members = Kind::Object(class.body.body.iter().filter_map(member).collect());
        let kind = Kind::Class(
            class.heritage_expression().map(|parent| self.expr(parent)),
            self.node(class.body.span, members),
        );
        self.noted(class.span, kind)
    }

    fn bind(&mut self, name: &BindingIdentifier, value: Expr) {
        // A type may share its name with a value, which counts.
        name.symbol_id
            .get()
            .map(|symbol| self.module.bindings.entry(symbol.index()).or_insert((name.name.to_string(), value)));
    }

    fn bind_pattern(&mut self, pattern: &BindingPattern, value: Expr) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => self.bind(name, value),
            BindingPattern::ObjectPattern(object) => {
                for (key, property) in
                    object.properties.iter().filter_map(|property| Some((name_of(&property.key)?, property)))
                {
                    let member = self.noted(property.span, Kind::Member(value.clone(), key));
                    self.bind_pattern(&property.value, member);
                }
            }
            _ => {}
        }
    }

    fn export_binding(&mut self, name: &BindingIdentifier) {
        let value = self.node(name.span, Kind::Name(name.symbol_id.get().map(|symbol| symbol.index())));
        self.module.exports.insert(name.name.to_string(), value);
    }
}

impl<'a> Visit<'a> for Lowerer<'_> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        if !matches!(expression, Expression::Identifier(_)) {
            self.expr(expression);
        }
        walk::walk_expression(self, expression);
    }

    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        self.name(reference);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if let Some(value) = declarator.init.as_ref().map(|value| self.expr(value)) {
            self.bind_pattern(&declarator.id, value);
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_function(&mut self, function: &ast::Function<'a>, flags: ScopeFlags) {
        if let Some(name) = function.id.as_ref().filter(|_| function.body.is_some()) {
            let value = self.function(function);
            self.bind(name, value);
        }
        walk::walk_function(self, function, flags);
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        if let Some(name) = class.id.as_ref().filter(|_| class.is_declaration()) {
            let value = self.class(class);
            self.bind(name, value);
        }
        walk::walk_class(self, class);
    }

    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        let thrown = self.expr(&statement.argument);
        self.module.thrown.push(thrown);
        walk::walk_throw_statement(self, statement);
    }

    fn visit_ts_enum_declaration(&mut self, declared: &TSEnumDeclaration<'a>) {
        let member = |(member, position): (&TSEnumMember, usize)| {
            let value = member.initializer.as_ref().map(|value| self.expr(value));
            (
                Some(member.id.static_name().display().to_string()),
                value.unwrap_or_else(|| self.node(member.span, Kind::Literal(position.into()))),
            )
        };
        let members = Kind::Object(declared.body.members.iter().zip(0..).map(member).collect());
        self.bind(&declared.id, self.node(declared.span, members));
    }

    fn visit_ts_type_alias_declaration(&mut self, declared: &TSTypeAliasDeclaration<'a>) {
        let schema = self.schema_of(&declared.type_annotation);
        self.bind(&declared.id, schema);
    }

    fn visit_ts_interface_declaration(&mut self, declared: &TSInterfaceDeclaration<'a>) {
        let schema = self.schema_of_interface(declared);
        self.bind(&declared.id, schema);
    }

    fn visit_ts_export_assignment(&mut self, export: &TSExportAssignment<'a>) {
        let value = self.expr(&export.expression);
        self.module.exports.insert("default".to_owned(), value);
        walk::walk_ts_export_assignment(self, export);
    }

    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        let source = self.noted(import.span, Kind::Import(import.source.value.display().to_string()));
        for specifier in import.specifiers.iter().flatten() {
            let member = |name: &str| self.node(specifier.span(), Kind::Member(source.clone(), name.to_owned()));
            let value = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(named) => member(&named.imported.name()),
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => member("default"),
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(_) => source.clone(),
            };
            self.bind(specifier.local(), value);
        }
    }

    fn visit_export_declaration(&mut self, export: &ExportDeclaration<'a>) {
        match &export.declaration {
            Declaration::VariableDeclaration(variables) => variables
                .declarations
                .iter()
                .flat_map(|declarator| declarator.id.get_binding_identifiers())
                .for_each(|name| self.export_binding(name)),
            other => other.id().into_iter().for_each(|name| self.export_binding(name)),
        }
        walk::walk_export_declaration(self, export);
    }

    fn visit_export_named_declaration(&mut self, export: &ExportNamedDeclaration<'a>) {
        for specifier in &export.specifiers {
            if let ModuleExportName::IdentifierReference(local) = &specifier.local {
                let value = self.name(local);
                self.module.exports.insert(specifier.exported.name().to_string(), value);
            }
        }
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        let source = self.noted(export.span, Kind::Import(export.source.value.display().to_string()));
        for specifier in &export.specifiers {
            let value = self.node(specifier.span, Kind::Member(source.clone(), specifier.local.name().to_string()));
            self.module.exports.insert(specifier.exported.name().to_string(), value);
        }
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        let source = self.noted(export.span, Kind::Import(export.source.value.display().to_string()));
        match &export.exported {
            Some(name) => drop(self.module.exports.insert(name.name().to_string(), source)),
            None => self.module.stars.push(export.source.value.display().to_string()),
        }
    }

    fn visit_export_default_declaration(&mut self, export: &ExportDefaultDeclaration<'a>) {
        let value = match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => Some(self.function(function)),
            other => other.as_expression().map(|value| self.expr(value)),
        };
        self.module.exports.extend(value.map(|value| ("default".to_owned(), value)));
        walk::walk_export_default_declaration(self, export);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        let (span, value) = (assignment.left.span(), self.expr(&assignment.right));
        let place = &self.text[span.start as usize..span.end as usize];
        match (place, place.trim_start_matches("module.").strip_prefix("exports."), &value.kind) {
            ("module.exports", _, Kind::Object(entries)) => self
                .module
                .exports
                .extend(entries.iter().filter_map(|(key, value)| Some((key.clone()?, value.clone())))),
            ("module.exports", ..) => drop(self.module.exports.insert("default".to_owned(), value)),
            (_, Some(name), _) => drop(self.module.exports.insert(name.to_owned(), value)),
            _ => {}
        }
        walk::walk_assignment_expression(self, assignment);
    }
}
