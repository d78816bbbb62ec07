//! The method and path at which a tool is also served, as in the API that it stands for.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    config::{Descriptor, or_text},
    json::Problem,
};

const METHODS: [&str; 8] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE"];
/// Under a session's URL, these are the session's own.
const OWN_PATHS: [&str; 7] = ["/mcp", "/state", "/changes", "/journal", "/fork", "/clock", "/reset"];
/// A route can always be reached behind this.
pub const DETOUR: &str = "/http";

/// A route such as `GET /pets/{id}`, alone or with details.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(transform = or_text)]
pub struct Http {
    #[schemars(with = "String")]
    pub route: Route,
    /// Of a success. By default 200.
    pub status: Option<u16>,
    /// The argument that is the whole body. By default the body's fields are arguments.
    pub body: Option<String>,
    /// With this, a result that is text is sent as it is, and not as JSON.
    pub content_type: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Route {
    pub method: String,
    pub path: String,
    /// Text and parameters' names in turn, starting and ending with text.
    parts: Vec<String>,
}

impl Http {
    /// The problem's path starts at the tool.
    pub(crate) fn check(&self, descriptor: &Descriptor) -> Result<(), Problem> {
        let lacks = |name: &&String| descriptor.args.as_ref().is_some_and(|args| !args.contains_key(*name));
        let unfit =
            |status: &Option<u16>, range: std::ops::Range<u16>| status.is_some_and(|status| !range.contains(&status));
        if let Some(name) = self.route.parameters().chain(&self.body).find(lacks) {
            Err(Problem::new(format!("names `{name}`, which is not an argument")).under("http"))
        } else if unfit(&self.status, 200..400) {
            Err(Problem::new("must be from 200 to 399").under("status").under("http"))
        } else if let Some(index) = descriptor.error_cases.iter().position(|case| unfit(&case.status, 400..600)) {
            Err(Problem::new("must be from 400 to 599")
                .under("status")
                .under(index)
                .under("error_cases")
                .under("descriptor"))
        } else {
            Ok(())
        }
    }
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (method, path) = text.trim().split_once(char::is_whitespace).unwrap_or_default();
        let (method, path) = (method.to_uppercase(), path.trim());
        let braces = path.matches(['{', '}']).collect::<String>();
        if !METHODS.contains(&method.as_str()) || !path.starts_with('/') || braces != "{}".repeat(braces.len() / 2) {
            return Err("must be a method and a path, such as `GET /pets/{id}`".to_owned());
        }
        let parts = path.trim_end_matches('/').split(['{', '}']).map(str::to_owned).collect();
        Ok(Self { method, path: path.to_owned(), parts })
    }
}

impl Route {
    pub fn parameters(&self) -> impl Iterator<Item = &String> {
        self.parts.iter().skip(1).step_by(2)
    }

    pub fn is_shadowed(&self) -> bool {
        let steps: Vec<&str> = self.path.trim_end_matches('/').split('/').collect();
        OWN_PATHS.contains(&steps.join("/").as_str())
            || matches!(steps[..], ["", "tools"] | ["", "tools" | "observe", _])
    }

    /// The parameters' values, still percent-encoded, if `path` is this route's.
    pub fn values<'a>(&self, path: &'a str) -> Option<Vec<&'a str>> {
        let mut rest = path.trim_end_matches('/').strip_prefix(&self.parts[0])?;
        let mut values = Vec::new();
        for text in self.parts.iter().skip(2).step_by(2) {
            let segment = rest.find('/').unwrap_or(rest.len());
            let end = (1..=segment).rev().find(|end| rest.get(*end..).is_some_and(|after| after.starts_with(text)))?;
            values.push(&rest[..end]);
            rest = &rest[end + text.len()..];
        }
        rest.is_empty().then_some(values)
    }

    /// Of two routes that fit a path, the one with the greater rank is meant: text beats a parameter, from the left.
    pub fn rank(&self) -> Vec<usize> {
        self.parts.iter().step_by(2).map(String::len).collect()
    }
}
