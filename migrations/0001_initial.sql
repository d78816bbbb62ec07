-- Runs on SQLite and on PostgreSQL. Times are Unix milliseconds, supplied by the application.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    hash TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

-- Pieces of uploaded files, by BLAKE3 hash.
CREATE TABLE chunks (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    hash TEXT NOT NULL,
    size BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (workspace_id, hash)
);

CREATE TABLE environments (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    name TEXT NOT NULL,
    -- The number of the deployment in force; 0 before the first.
    deployment BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);

-- `files` is JSON: each path with the hashes of its chunks.
CREATE TABLE revisions (
    environment_id TEXT NOT NULL REFERENCES environments (id),
    id TEXT NOT NULL,
    files TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (environment_id, id)
);

CREATE TABLE sets (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    kind TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE set_versions (
    set_id TEXT NOT NULL REFERENCES sets (id),
    id TEXT NOT NULL,
    files TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (set_id, id)
);

CREATE TABLE deployments (
    environment_id TEXT NOT NULL REFERENCES environments (id),
    number BIGINT NOT NULL,
    revision_id TEXT NOT NULL,
    scenario_set_id TEXT,
    scenario_version TEXT,
    token_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (environment_id, number)
);

-- The session log, when there is no Redis.
CREATE TABLE sessions (
    name TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    log_id BIGINT NOT NULL,
    head TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Entry 0 is the session's header.
CREATE TABLE session_entries (
    log_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (log_id, seq)
);
