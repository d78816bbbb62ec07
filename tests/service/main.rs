//! The real binary, driven as its users drive it. `tests/run` starts the PostgreSQL and Redis that these need.

/// Runs each of the functions on SQLite alone, and on PostgreSQL with Redis.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn embedded() {
                super::$test(crate::support::Store::Embedded);
            }

            #[test]
            fn postgres_and_redis() {
                super::$test(crate::support::Store::PostgresAndRedis);
            }
        }
    )*};
}

mod access;
mod audit;
mod behaviors;
mod calls;
mod commands;
mod config;
mod corpus;
mod durability;
mod environments;
mod generate;
mod grading;
mod guards;
mod handlers;
mod import;
mod model;
mod overload;
mod privacy;
mod quotas;
mod records;
mod reports;
mod routes;
mod runs;
mod saved;
mod scan;
mod sessions;
mod sharing;
mod support;
mod tau;
mod teams;
mod upkeep;
