//! TypeScript's types, lowered to the zod schemas that say the same, so that one reader serves both.

use oxc::{
    ast::ast::*,
    span::{GetSpan, Span},
};

use crate::{
    lower::{Lowerer, name_of},
    syntax::{Expr, Kind},
};

impl Lowerer<'_> {
    fn zod(&self, span: Span, maker: &str, arguments: Vec<Expr>) -> Expr {
        self.method(self.node(span, Kind::Import("zod".to_owned())), span, maker, arguments)
    }

    fn method(&self, schema: Expr, span: Span, name: &str, arguments: Vec<Expr>) -> Expr {
        self.node(span, Kind::Call(self.node(span, Kind::Member(schema, name.to_owned())), arguments))
    }

    pub(crate) fn schema_of(&mut self, declared: &TSType) -> Expr {
        let span = declared.span();
        let (maker, arguments) = match declared {
            TSType::TSStringKeyword(_) => ("string", Vec::new()),
            TSType::TSNumberKeyword(_) => ("number", Vec::new()),
            TSType::TSBooleanKeyword(_) => ("boolean", Vec::new()),
            TSType::TSNullKeyword(_) => ("null", Vec::new()),
            TSType::TSUndefinedKeyword(_) => ("undefined", Vec::new()),
            TSType::TSArrayType(list) => ("array", vec![self.schema_of(&list.element_type)]),
            TSType::TSTypeOperatorType(modified) => return self.schema_of(&modified.type_annotation),
            TSType::TSTypeLiteral(object) => return self.schema_of_members(span, &object.members),
            TSType::TSUnionType(union) => {
                let options = Kind::List(union.types.iter().map(|option| self.schema_of(option)).collect());
                ("union", vec![self.node(span, options)])
            }
            TSType::TSLiteralType(literal) => match &literal.literal {
                TSLiteral::StringLiteral(text) => {
                    ("literal", vec![self.node(span, Kind::Literal(text.value.display().to_string().into()))])
                }
                TSLiteral::NumericLiteral(_) => ("number", Vec::new()),
                _ => ("any", Vec::new()),
            },
            TSType::TSTypeQuery(query) => match &query.expr_name {
                TSTypeQueryExprName::IdentifierReference(name) => return self.name(name),
                _ => ("any", Vec::new()),
            },
            TSType::TSTypeReference(reference) => {
                let mut given: Vec<Expr> = reference
                    .type_arguments
                    .iter()
                    .flat_map(|given| &given.params)
                    .map(|argument| self.schema_of(argument))
                    .collect();
                match (reference.type_name.to_string().rsplit('.').next().unwrap_or_default(), &reference.type_name) {
                    ("Array" | "ReadonlyArray", _) => ("array", given),
                    ("Record", _) => ("record", given),
                    ("infer" | "input" | "output" | "Readonly", _) if given.len() == 1 => return given.remove(0),
                    ("Partial", _) if given.len() == 1 => {
                        return self.method(given.remove(0), span, "partial", Vec::new());
                    }
                    (_, TSTypeName::IdentifierReference(name)) => return self.name(name),
                    _ => ("any", Vec::new()),
                }
            }
            _ => ("any", Vec::new()),
        };
        self.zod(span, maker, arguments)
    }

    fn object(&self, span: Span, fields: impl Iterator<Item = (String, Expr, bool)>) -> Expr {
        let field = |(name, schema, is_optional)| {
            (Some(name), if is_optional { self.method(schema, span, "optional", Vec::new()) } else { schema })
        };
        self.zod(span, "object", vec![self.node(span, Kind::Object(fields.map(field).collect()))])
    }

    pub(crate) fn schema_of_interface(&mut self, declared: &TSInterfaceDeclaration) -> Expr {
        let own = self.schema_of_members(declared.span, &declared.body.body);
        declared.extends.iter().fold(own, |schema, parent| {
            let inherited = match &parent.type_name {
                TSTypeName::IdentifierReference(name) => self.name(name),
                _ => self.node(parent.span, Kind::Unknown),
            };
            let (span, empty) = (declared.span, self.object(declared.span, std::iter::empty()));
            self.method(self.method(empty, span, "merge", vec![inherited]), span, "merge", vec![schema])
        })
    }

    fn schema_of_members(&mut self, span: Span, members: &[TSSignature]) -> Expr {
        let field = |member: &TSSignature| {
            let TSSignature::TSPropertySignature(property) = member else { return None };
            Some((
                name_of(&property.key)?,
                self.schema_of(&property.type_annotation.as_ref()?.type_annotation),
                property.optional,
            ))
        };
        let fields: Vec<_> = members.iter().filter_map(field).collect();
        self.object(span, fields.into_iter())
    }

    /// Nothing says which of its keys a caller must give, so all are optional.
    pub(crate) fn schema_of_keys(&self, pattern: &BindingPattern) -> Option<Expr> {
        let BindingPattern::ObjectPattern(object) = pattern else { return None };
        let keys = object.properties.iter().filter_map(|property| name_of(&property.key));
        object
            .rest
            .is_none()
            .then(|| self.object(object.span, keys.map(|key| (key, self.zod(object.span, "any", Vec::new()), true))))
    }
}
