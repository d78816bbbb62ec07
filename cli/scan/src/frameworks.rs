//! Which framework a library's path belongs to.

use serde::Serialize;

/// Those that the scan can only name.
pub const OTHER_FRAMEWORKS: &str =
    "pydantic_ai autogen autogen_agentchat smolagents agno semantic_kernel haystack dspy";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Framework {
    Langgraph,
    Langchain,
    OpenaiAgents,
    GoogleAdk,
    ClaudeAgentSdk,
    Crewai,
    Llamaindex,
    Strands,
    /// An MCP server's own.
    Mcp,
    Custom,
}

impl Framework {
    pub fn of(path: &str) -> Option<Self> {
        Some(match root(path) {
            "langgraph" | "deepagents" => Self::Langgraph,
            own if own.starts_with("langgraph_") => Self::Langgraph,
            own if own.starts_with("langchain") => Self::Langchain,
            "agents" => Self::OpenaiAgents,
            "google" if path.starts_with("google.adk") => Self::GoogleAdk,
            "claude_agent_sdk" | "claude_code_sdk" => Self::ClaudeAgentSdk,
            "crewai" | "crewai_tools" => Self::Crewai,
            "llama_index" => Self::Llamaindex,
            "strands" | "strands_tools" => Self::Strands,
            "mcp" | "fastmcp" => Self::Mcp,
            "openai" | "litellm" | "anthropic" => Self::Custom,
            _ => return None,
        })
    }

    /// Whether `path` is this framework's `tail`, from whichever of its modules.
    pub fn has(self, path: &str, tail: &str) -> bool {
        ends_in(path, tail) && Self::of(path) == Some(self)
    }
}

pub fn root(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

/// By whole names.
pub fn ends_in(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Names that a module in a package may share with a library without meaning to hide it.
pub fn is_library(name: &str) -> bool {
    Framework::of(name).is_some()
        || ["google", "typing", "json", "enum", "types", "datetime", "requests", "redis", "stripe"].contains(&name)
}

/// Whether `word` is among the words of `list`.
pub fn among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}
