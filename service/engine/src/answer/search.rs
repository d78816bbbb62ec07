//! The corpus behavior.

use mockyard_spec::{
    field::{Field, Kind},
    json::Json,
    tool::Tool,
    wire::ToolError,
    words::squash,
};
use serde_json::{Value, json};

use super::{
    bind, names,
    operation::{Paging, Verb},
    seeded,
};
use crate::{
    corpus::{DEFAULT_HITS, Library},
    transaction::Transaction,
};

/// Words for what a corpus holds.
const SUBJECTS: [&str; 14] = [
    "corpus",
    "doc",
    "docs",
    "documentation",
    "documents",
    "knowledge",
    "knowledgebase",
    "kb",
    "faq",
    "faqs",
    "rag",
    "articles",
    "policies",
    "help",
];

#[derive(Debug)]
pub struct Search {
    query: String,
    limit: Option<String>,
    pub ignored: Vec<String>,
    /// A guess, which with no corpus gives way to a seeded value.
    pub is_inferred: bool,
}

impl Search {
    pub fn bind(tool: &Tool, is_inferred: bool) -> Option<Self> {
        let arguments = tool.arguments.fields();
        let texts = || {
            arguments
                .iter()
                .filter(|(_, field)| matches!(field.kind, Kind::String | Kind::Any) && field.choices.is_none())
        };
        let query = texts().find(|(name, _)| bind::is_query(name)).or_else(|| texts().next())?.0.clone();
        let limit = arguments.keys().find(|name| bind::paging(name) == Some(Paging::Limit)).cloned();
        let ignored =
            arguments.keys().filter(|name| **name != query && Some(*name) != limit.as_ref()).cloned().collect();
        Some(Self { query, limit, ignored, is_inferred })
    }

    /// `search_docs`, `rag_search`, `query_knowledge_base`.
    pub fn infer(tool: &Tool) -> Option<Self> {
        let words = names::words(&tool.name);
        let searches = words
            .iter()
            .any(|word| names::verb(word) == Some(Verb::Search) || ["retrieve", "lookup"].contains(&word.as_str()));
        (searches && words.iter().any(|word| SUBJECTS.contains(&word.as_str()))).then(|| Self::bind(tool, true))?
    }

    pub fn describe(&self) -> String {
        format!("search the corpus for `{}`", self.query)
    }

    pub fn run(&self, tool: &Tool, args: &Value, transaction: &Transaction) -> Result<Json, ToolError> {
        if self.is_inferred && matches!(transaction.library, Library::Empty) {
            return Ok(Json::of(&seeded::result(tool, args, transaction.seed, transaction.now)));
        }
        let count =
            self.limit.as_ref().and_then(|name| args[name].as_u64()).map_or(DEFAULT_HITS, |count| count as usize);
        let hits =
            transaction.library.search(args[&self.query].as_str().unwrap_or_default(), count).unwrap_or_default();
        let hits: Vec<Value> = hits.iter().map(|hit| json!(hit)).collect();
        Ok(Json::of(&tool.returns.as_ref().map_or_else(|| json!(hits), |returns| shaped(returns, &hits))))
    }
}

/// The hits in the form of `returns`: their texts, a list, or an object that holds one.
fn shaped(returns: &Field, hits: &[Value]) -> Value {
    let is_list = |field: &Field| field.kind == Kind::Array;
    match returns.kind {
        Kind::String => hits.iter().filter_map(|hit| hit["text"].as_str()).collect::<Vec<_>>().join("\n\n").into(),
        Kind::Array => hits
            .iter()
            .map(|hit| returns.items.as_deref().map_or_else(|| hit.clone(), |items| one(items, hit)))
            .collect(),
        _ if returns.fields.values().any(is_list) => {
            let part = |(name, field): (&String, &Field)| match field.kind {
                Kind::Array => Some((name.clone(), shaped(field, hits))),
                Kind::Integer => Some((name.clone(), hits.len().into())),
                _ => None,
            };
            returns.fields.iter().filter_map(part).collect()
        }
        _ => hits.iter().map(|hit| one(returns, hit)).collect(),
    }
}

fn one(form: &Field, hit: &Value) -> Value {
    let part = |name: &String| match squash(name).as_str() {
        "text" | "content" | "snippet" | "passage" | "body" | "excerpt" | "chunk" | "pagecontent" => Some(&hit["text"]),
        "source" | "title" | "name" | "id" | "docid" | "documentid" | "document" | "path" | "file" | "url" => {
            Some(&hit["source"])
        }
        "score" | "relevance" => Some(&hit["score"]),
        _ => None,
    };
    match form.kind {
        Kind::String => hit["text"].clone(),
        _ if form.fields.is_empty() => hit.clone(),
        _ => form.fields.keys().filter_map(|name| Some((name.clone(), part(name)?.clone()))).collect(),
    }
}
