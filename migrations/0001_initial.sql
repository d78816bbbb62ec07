-- Runs on SQLite and on PostgreSQL. Times are Unix milliseconds, supplied by the application.

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    -- 1 for the operator's own.
    is_first BIGINT NOT NULL,
    -- JSON: the quotas that the operator has set.
    quotas TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE users (
    id TEXT PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    password_hash TEXT,
    -- JSON: the provider's issuer and subject.
    oidc_subject TEXT UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE sign_ins (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

CREATE TABLE password_tries (
    email TEXT PRIMARY KEY,
    tries BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE members (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    user_id TEXT NOT NULL REFERENCES users (id),
    role TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (workspace_id, user_id)
);
CREATE INDEX members_by_user ON members (user_id);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    environment_id TEXT,
    member_id TEXT REFERENCES members (id) ON DELETE CASCADE,
    expires_at BIGINT,
    last_used_at BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX tokens_in_order ON tokens (workspace_id, created_at, id);

-- Invitations and other one-time links. `kind` is JSON.
CREATE TABLE links (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    role TEXT NOT NULL,
    email TEXT,
    made_by TEXT REFERENCES members (id) ON DELETE CASCADE,
    made_with TEXT REFERENCES tokens (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

CREATE TABLE audit (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    -- Microseconds, so that one request's entries keep their order.
    at_us BIGINT NOT NULL,
    id TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (workspace_id, at_us, id)
);

-- Pieces of uploaded files, by BLAKE3 hash.
CREATE TABLE chunks (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    hash TEXT NOT NULL,
    size BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    -- When retention first found that no version refers to it.
    unused_since BIGINT,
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

-- The environments that a set has been deployed in, or was made for.
CREATE TABLE set_uses (
    set_id TEXT NOT NULL REFERENCES sets (id) ON DELETE CASCADE,
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    PRIMARY KEY (set_id, environment_id)
);
CREATE INDEX set_uses_by_environment ON set_uses (environment_id);

-- The other workspaces that may use an environment.
CREATE TABLE shares (
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    created_at BIGINT NOT NULL,
    PRIMARY KEY (environment_id, workspace_id)
);
CREATE INDEX shares_by_guest ON shares (workspace_id);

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

-- `branch`, `subject`, `summary` and `overview` are JSON. `size` is that of its attempts.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id),
    environment_id TEXT NOT NULL REFERENCES environments (id) ON DELETE CASCADE,
    branch TEXT NOT NULL,
    subject TEXT NOT NULL,
    size BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    summary TEXT,
    overview TEXT
);
CREATE INDEX runs_in_order ON runs (workspace_id, created_at, id);
CREATE INDEX runs_by_environment ON runs (environment_id, created_at, id);

-- Apart from its run, whose row is read and written for each attempt.
CREATE TABLE run_plans (
    run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    plan TEXT NOT NULL
);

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
CREATE INDEX sessions_by_workspace ON sessions (workspace_id);

-- Entry 0 is the session's header.
CREATE TABLE session_entries (
    log_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (log_id, seq)
);

-- How far each session in Redis is known to have got, so that a loss there is noticed.
CREATE TABLE session_marks (
    name TEXT PRIMARY KEY,
    instance BIGINT NOT NULL,
    version BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    -- 1 if the stable URL would make it again.
    is_named BIGINT NOT NULL DEFAULT 0
);
