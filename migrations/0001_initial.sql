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
    stopped_at BIGINT,
    -- Null before the first upload; then '' for raw, or the anonymization key's fingerprint.
    posture TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX environments_in_order ON environments (workspace_id, created_at, id);

CREATE TABLE sets (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    kind TEXT NOT NULL,
    posture TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX sets_in_order ON sets (workspace_id, kind, created_at, id);

-- An environment's revisions, and a set's versions. `files` is JSON: each path with the hashes of its chunks.
CREATE TABLE versions (
    owner_id TEXT NOT NULL,
    id TEXT NOT NULL,
    files TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (owner_id, id)
);

CREATE TABLE deployments (
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    revision_id TEXT NOT NULL,
    -- JSON: the id and version of each kind of set.
    sets TEXT NOT NULL,
    token_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (environment_id, number)
);

-- `branch`, `subject`, `plan` and `summary` are JSON.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    branch TEXT NOT NULL,
    subject TEXT NOT NULL,
    plan TEXT NOT NULL,
    summary TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX runs_in_order ON runs (environment_id, created_at, id);

-- `result`, `transcript` and `journal` are JSON.
CREATE TABLE attempts (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    scenario TEXT NOT NULL,
    trial BIGINT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    verdict TEXT NOT NULL,
    result TEXT NOT NULL,
    transcript TEXT NOT NULL,
    journal TEXT NOT NULL,
    PRIMARY KEY (run_id, scenario, trial)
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
