//! The service's own errors. What an agent should see is a `ToolError` instead.

use std::fmt::Display;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use mockyard_spec::{
    diagnostic::Diagnostic,
    failure::{Exit, Failure},
    wire::{ErrorReply, ServiceError},
    words,
};
use serde::Serialize;

use crate::ops::accounts::TRIES_WINDOW;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    NotDeployed,
    Stopped,
    Stale,
    PostureMismatch,
    CorpusDeleted,
    SessionExists,
    SessionLost,
    SessionFull,
    WrongMode,
    TooLarge,
    TooSlow,
    InvalidFiles,
    IdempotencyKeyReused,
    LastOwner,
    AccountExists,
    TooManySessions,
    QuotaExceeded,
    RateLimited,
    TooManyTries,
    HandlerFailed,
    Internal,
    Unavailable,
}

impl Code {
    pub fn status(self) -> StatusCode {
        match self {
            Self::InvalidRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::NotDeployed
            | Self::Stopped
            | Self::Stale
            | Self::PostureMismatch
            | Self::CorpusDeleted
            | Self::SessionExists
            | Self::SessionLost
            | Self::SessionFull
            | Self::LastOwner
            | Self::AccountExists
            | Self::WrongMode => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::InvalidFiles | Self::IdempotencyKeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::TooManySessions | Self::QuotaExceeded | Self::RateLimited | Self::TooManyTries => {
                StatusCode::TOO_MANY_REQUESTS
            }
            Self::HandlerFailed | Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    /// For `Retry-After`, in seconds.
    pub fn retry_after(self) -> Option<u64> {
        match self {
            Self::TooManyTries => Some(TRIES_WINDOW.as_secs()),
            Self::Unavailable | Self::TooManySessions | Self::QuotaExceeded | Self::RateLimited => Some(1),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    pub fn because(self, message: impl Into<String>) -> Error {
        let body = ServiceError {
            code: self.name(),
            message: message.into(),
            hint: None,
            line: None,
            diagnostics: Vec::new(),
        };
        Error { code: self, body: Box::new(body) }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", body.message)]
pub struct Error {
    pub code: Code,
    pub body: Box<ServiceError>,
}

impl Error {
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.body.hint = Some(hint.into());
        self
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Code::InvalidRequest.because(message)
    }

    /// Another workspace's id gets the very same answer as an unknown one.
    pub fn not_found(kind: &str, id: &str) -> Self {
        Code::NotFound.because(format!("this token can see no {kind} `{}`", words::clip(id, 130)))
    }

    pub(crate) fn account_exists(email: &str) -> Self {
        Code::AccountExists.because(format!("{email} already has an account")).hint("sign in to it")
    }

    pub fn invalid_files(diagnostics: Vec<Diagnostic>) -> Self {
        let first = diagnostics.iter().find(|found| found.is_error());
        let mut error =
            Code::InvalidFiles.because(first.map_or_default(|first| format!("{}: {}", first.file, first.message)));
        error.body.diagnostics = diagnostics;
        error
    }

    /// The cause goes to the log only.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "internal error");
        Code::Internal.because("the service failed; its log has the cause")
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Code::Unavailable
            .because(message)
            .hint("try again; with an `Idempotency-Key`, a call that did land is not repeated")
    }
}

impl From<sqlx::Error> for Error {
    fn from(cause: sqlx::Error) -> Self {
        tracing::error!(%cause, "database error");
        Self::unavailable("the database did not answer")
    }
}

impl From<redis::RedisError> for Error {
    fn from(cause: redis::RedisError) -> Self {
        tracing::error!(%cause, "Redis error");
        let refusal = cause.into_server_errors().and_then(|errors| Some(errors.first()?.1.code().to_owned()));
        Self::unavailable(match refusal.as_deref() {
            Some("OOM") => "Redis is out of memory".to_owned(),
            Some(code) => format!("Redis refused with {code}"),
            None => "Redis did not answer".to_owned(),
        })
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = (self.code.status(), Json(ErrorReply { error: *self.body })).into_response();
        let challenge =
            (self.code == Code::Unauthorized).then(|| (header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")));
        response.headers_mut().extend(
            challenge.into_iter().chain(self.code.retry_after().map(|seconds| (header::RETRY_AFTER, seconds.into()))),
        );
        response.extensions_mut().insert(self.code);
        response
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            exit: if error.code.status().is_client_error() { Exit::Invalid } else { Exit::NotMeasured },
            error: error.body,
        }
    }
}
