//! The bodies of the routes for members, tokens, shares, quotas and the audit trail.

use std::{fmt, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::words;

/// Each can do all that those before it can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads.
    Viewer,
    /// Opens sessions, makes runs, and uploads without deploying.
    Runner,
    /// Deploys, stops and deletes.
    Editor,
    /// Manages members, tokens and shares.
    Owner,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Viewer, Self::Runner, Self::Editor, Self::Owner];
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = Self::ALL.into_iter().find(|role| role.to_string().eq_ignore_ascii_case(text));
        named.ok_or_else(|| format!("a role is {}", words::one_of(Self::ALL)))
    }
}

/// Who a token is.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub workspace_id: String,
    pub workspace: String,
    pub token_id: String,
    pub name: String,
    pub role: Role,
    /// The only environment that it can reach.
    pub env_id: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub member_id: String,
    pub email: String,
    pub role: Role,
    #[schema(value_type = String)]
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RoleChange {
    pub role: Role,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewInvitation {
    pub role: Role,
    /// Only an account with this address can use it.
    pub email: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    pub invitation_id: String,
    pub role: Role,
    pub email: Option<String>,
    #[schema(value_type = String)]
    pub expires_at: Timestamp,
    /// Given only when it is made. It works once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// Confines it to one environment.
    pub env_id: Option<String>,
    /// A span such as `30d`, or `never`. By default, 90 days.
    pub expires_in: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ApiToken {
    pub token_id: String,
    pub name: String,
    pub role: Role,
    pub env_id: Option<String>,
    /// The member whom it goes with, and whose role it cannot exceed.
    pub member: Option<String>,
    #[schema(value_type = String)]
    pub created_at: Timestamp,
    #[schema(value_type = Option<String>)]
    pub expires_at: Option<Timestamp>,
    /// To the minute.
    #[schema(value_type = Option<String>)]
    pub last_used_at: Option<Timestamp>,
    /// Given only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// A workspace that may use an environment.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub workspace_id: String,
    #[schema(value_type = String)]
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    #[schema(value_type = String)]
    pub at: Timestamp,
    pub actor: String,
    /// Such as `environment.deploy`.
    pub action: String,
    /// The id of what was changed.
    pub subject: String,
    pub detail: String,
}

/// Null is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Quotas {
    pub sessions: Option<u64>,
    /// Uploaded files and attempts.
    pub stored_bytes: Option<u64>,
    /// Of all live sessions together.
    pub journal_bytes: Option<u64>,
    /// On each replica.
    pub requests_per_second: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceUsage {
    pub sessions: u64,
    pub stored_bytes: u64,
    pub journal_bytes: u64,
    pub quotas: Quotas,
}

/// What `mockyard login` and the page that approves it both show, from the hash of the new token.
pub fn login_code(token_hash: &str) -> String {
    let digits: String =
        token_hash.chars().filter(char::is_ascii_hexdigit).chain(std::iter::repeat('0')).take(8).collect();
    format!("{}-{}", &digits[..4], &digits[4..]).to_uppercase()
}
