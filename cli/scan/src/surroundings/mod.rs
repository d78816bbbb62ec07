//! What is around an agent: the production that it touches, its guards, and its documents.

pub mod detectors;
pub mod hosts;
pub mod notes;
pub mod stubs;

use crate::{
    frameworks::{among, root},
    python::Invocation,
};

/// Libraries that only ever talk to production, so that a whole one can be stubbed.
const SERVICES: &str = "psycopg psycopg2 psycopg_pool asyncpg pymysql mysql MySQLdb aiomysql pyodbc oracledb cx_Oracle pymongo motor redis aioredis \
    valkey elasticsearch opensearchpy cassandra neo4j snowflake clickhouse_connect supabase firebase_admin pinecone weaviate kafka confluent_kafka pika \
    celery stripe braintree twilio sendgrid slack_sdk simple_salesforce hubspot zenpy jira github plaid shopify sentry_sdk datadog launchdarkly ldclient hvac";
/// Calls that connect, in libraries that frameworks use too.
const CONNECTIONS: &str = "sqlalchemy.create_engine sqlalchemy.ext.asyncio.create_async_engine sqlmodel.create_engine sqlite3.connect aiosqlite.connect \
    boto3.client boto3.resource smtplib.SMTP smtplib.SMTP_SSL imaplib.IMAP4_SSL urllib.request.urlopen socket.create_connection socket.socket.connect";
const HTTP_CLIENTS: &str = "requests httpx aiohttp";

fn is_service(path: &str) -> bool {
    among(root(path), SERVICES) && path.contains('.')
}

pub fn reaches_out(call: &Invocation) -> bool {
    let is_within =
        |known: &str| call.path.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    let is_request =
        among(root(&call.path), HTTP_CLIENTS) && among(call.name(), "get post put patch delete head request");
    is_service(&call.path) || is_request || CONNECTIONS.split_whitespace().any(is_within)
}

/// Whether a variable sets up the agent's model, which a run must leave as it is.
fn is_for_model(variable: &str) -> bool {
    const WORDS: &str = "OPENAI ANTHROPIC CLAUDE GEMINI GENAI VERTEX VERTEXAI GROQ MISTRAL COHERE OLLAMA OPENROUTER DEEPSEEK TOGETHER FIREWORKS \
        BEDROCK LITELLM LLM MODEL XAI HF HUGGINGFACE CEREBRAS DASHSCOPE OTEL MOCKYARD";
    let variable = variable.to_uppercase();
    variable.split('_').any(|word| among(word, WORDS))
        || among(
            &variable,
            "GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION AWS_REGION AWS_PROFILE PATH HOME USER TMPDIR",
        )
}
