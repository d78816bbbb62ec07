//! A module, a class or a function, in its program.

use std::hash::{Hash, Hasher};

use itertools::Itertools;

use super::{
    Meaning, Module, Program, Site,
    syntax::{Binding, Block, Form, Node, Parameter, Role, Statement},
};

/// Classes that one class may derive from.
const LONGEST_LINEAGE: usize = 24;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub program: &'a Program,
    pub module: &'a Module,
    pub block: &'a Block,
}

impl PartialEq for Scope<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.block, other.block)
    }
}

impl Eq for Scope<'_> {}

impl Hash for Scope<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.block, state);
    }
}

impl<'a> Scope<'a> {
    pub fn name(self) -> &'a str {
        &self.block.name
    }

    pub fn is(self, form: Form) -> bool {
        self.block.form == form
    }

    pub(super) fn at(self, index: usize) -> Self {
        Self { block: &self.module.syntax().blocks[index], ..self }
    }

    pub fn parent(self) -> Option<Self> {
        self.block.parent.map(|index| self.at(index))
    }

    /// This one, then those around it.
    pub fn outward(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |scope| scope.parent())
    }

    pub fn is_top_level(self) -> bool {
        self.block.parent == Some(0) && !self.block.is_script_only
    }

    /// The class of a method.
    pub fn class(self) -> Option<Self> {
        self.parent().filter(|parent| parent.is(Form::Class))
    }

    /// The function that calling this function or class runs.
    pub fn runs(self) -> Option<Self> {
        if self.is(Form::Class) { self.member("__init__").function() } else { Some(self) }
    }

    /// Such as `Store.fetch`.
    pub fn qualified_name(self) -> String {
        self.outward().filter(|scope| !scope.is(Form::Module)).map(Self::name).collect_vec().iter().rev().join(".")
    }

    pub fn site(self, node: &'a Node) -> Site<'a> {
        Site { scope: self, node }
    }

    /// For a part of the definition's own first lines.
    pub fn header(self, node: &'a Node) -> Site<'a> {
        self.parent().unwrap_or(self).site(node)
    }

    pub fn decorators(self) -> impl Iterator<Item = Site<'a>> {
        self.block.decorators.iter().map(move |node| self.header(node))
    }

    pub fn is_property(self) -> bool {
        self.decorators().any(|made| made.node.last_name().ends_with("property"))
    }

    /// Without a method's `self`.
    pub fn parameters(self) -> &'a [Parameter] {
        let has_receiver =
            self.class().is_some() && !self.decorators().any(|site| site.node.last_name() == "staticmethod");
        self.block.parameters.get(usize::from(has_receiver)..).unwrap_or_default()
    }

    /// The functions and classes defined right in it.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let bindings = self.block.bindings.values().flatten();
        bindings.filter_map(
            move |(_, binding)| if let Binding::Block(index) = binding { Some(self.at(*index)) } else { None },
        )
    }

    /// This one and all that is defined in it.
    pub fn family(self) -> Vec<Self> {
        [self].into_iter().chain(self.children().flat_map(Self::family)).collect()
    }

    /// With each one's value.
    pub fn statements(self) -> impl Iterator<Item = (&'a Statement, Site<'a>)> {
        self.block
            .statements
            .iter()
            .filter_map(move |statement| Some((statement, self.site(statement.value.as_ref()?))))
    }

    pub fn returned(self) -> impl DoubleEndedIterator<Item = Site<'a>> {
        let returns = self.block.statements.iter().filter(|statement| statement.role == Role::Return);
        returns.filter_map(move |statement| Some(self.site(statement.value.as_ref()?)))
    }

    pub fn condition(self, statement: &Statement) -> Option<Site<'a>> {
        Some(self.site(self.block.statements[statement.condition?].value.as_ref()?))
    }

    /// Every expression that its own statements evaluate, and those within them.
    pub fn expressions(self) -> Vec<Site<'a>> {
        self.statements().flat_map(|(_, value)| value.parts()).collect()
    }

    /// A class, then the repository's own classes that it derives from.
    pub fn lineage(self) -> Vec<Self> {
        let (mut lineage, mut next) = (vec![self], 0);
        while let Some(class) = lineage.get(next).copied().filter(|_| next < LONGEST_LINEAGE) {
            let own = class
                .bases()
                .filter_map(|base| base.definition())
                .filter(|base| base.is(Form::Class) && !lineage.contains(base));
            lineage.extend(own.collect_vec());
            next += 1;
        }
        lineage
    }

    fn bases(self) -> impl Iterator<Item = Meaning<'a>> {
        self.block.bases.iter().map(move |base| self.header(base).unsubscripted().shallow_meaning())
    }

    /// The paths of the libraries' classes that it derives from.
    pub fn library_bases(self) -> Vec<String> {
        self.lineage().into_iter().flat_map(Self::bases).filter_map(Meaning::into_path).collect()
    }
}
