//! The options that say where the service's store is, which `serve` and the operator's commands share.

use std::{path::PathBuf, time::Duration};

use clap::builder::BoolishValueParser;
use mockyard_server::{RedisSettings, Retention, Settings};

#[derive(clap::Args)]
#[command(next_help_heading = "The store")]
pub struct StoreOptions {
    /// Where SQLite and the caches live
    #[arg(long, global = true, env = "MOCKYARD_DATA_DIR", default_value = "mockyard-data", value_name = "DIR")]
    data_dir: PathBuf,
    /// Use PostgreSQL in place of SQLite
    #[arg(long, global = true, env = "MOCKYARD_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// Keep sessions in Redis, not in the database; for a Cluster, one node or several with commas
    #[arg(long, global = true, env = "MOCKYARD_REDIS_URL", hide_env_values = true, value_name = "URL")]
    redis_url: Option<String>,
    /// The certificates to trust for rediss:// [default: the system's]
    #[arg(long, global = true, env = "MOCKYARD_REDIS_CA_FILE", value_name = "PEM")]
    redis_ca_file: Option<PathBuf>,
    /// A client certificate for rediss://
    #[arg(long, global = true, env = "MOCKYARD_REDIS_CERT_FILE", value_name = "PEM", requires = "redis_key_file")]
    redis_cert_file: Option<PathBuf>,
    /// Its key
    #[arg(long, global = true, env = "MOCKYARD_REDIS_KEY_FILE", value_name = "PEM", requires = "redis_cert_file")]
    redis_key_file: Option<PathBuf>,
    /// Answer calls before a Redis replica has them, so that a failover may lose some
    #[arg(long, global = true, env = "MOCKYARD_REDIS_NO_WAIT", value_parser = BoolishValueParser::new())]
    redis_no_wait: bool,
    /// What URLs in replies and links start with [default: the request's own host]
    #[arg(long, global = true, env = "MOCKYARD_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// The most live sessions in a workspace that has no quota of its own [default: 10,000; none for the first]
    #[arg(long, global = true, env = "MOCKYARD_MAX_SESSIONS", value_name = "N")]
    max_sessions: Option<u64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Retention")]
pub struct RetentionOptions {
    /// Delete runs older than this, such as 90d, but for each branch's latest [default: keep them]
    #[arg(long, env = "MOCKYARD_KEEP_RUNS", value_name = "TIME", value_parser = duration)]
    keep_runs: Option<Duration>,
    /// Delete uploaded content that nothing has referred to for this long [default: 2d]
    #[arg(long, env = "MOCKYARD_KEEP_UNUSED", value_name = "TIME", value_parser = duration)]
    keep_unused: Option<Duration>,
}

/// A variable that is set but empty counts as unset.
pub fn given(value: Option<String>) -> Option<String> {
    value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let exact = |span: jiff::Span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok();
    text.parse().ok().and_then(exact).ok_or("give a time with its unit, such as 30s, 12h or 90d")
}

/// Such as `500` or `2GiB`.
pub fn amount(text: &str) -> Result<u64, &'static str> {
    let text = text.to_lowercase();
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "kib", "mib", "gib", "tib"].iter().position(|known| *known == unit.trim());
    let number =
        digits.parse::<u64>().ok().zip(power).and_then(|(number, power)| number.checked_mul(1 << (10 * power)));
    number.ok_or("give a whole number, perhaps with KiB, MiB, GiB or TiB")
}

impl StoreOptions {
    pub fn settings(self) -> Settings {
        let redis = given(self.redis_url).map(|urls| RedisSettings {
            urls,
            ca_file: self.redis_ca_file,
            client_files: self.redis_cert_file.zip(self.redis_key_file),
            no_wait: self.redis_no_wait,
        });
        Settings {
            data_dir: self.data_dir,
            database_url: given(self.database_url),
            redis,
            public_url: given(self.public_url),
            max_sessions: self.max_sessions,
            ..Settings::default()
        }
    }
}

impl From<RetentionOptions> for Retention {
    fn from(options: RetentionOptions) -> Self {
        Self { runs: options.keep_runs, unused: options.keep_unused.unwrap_or(Self::default().unused) }
    }
}
