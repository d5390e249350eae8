-- One schema serves SQLite and PostgreSQL; {{serial}} is the only word that
-- differs. Times are microseconds since 1970, amounts are ISO 4217 minor units.

-- +goose Up
CREATE TABLE pauses (
    tenant TEXT PRIMARY KEY,
    since  BIGINT NOT NULL
);

CREATE TABLE policies (
    id           {{serial}},
    tenant       TEXT NOT NULL,
    revision     TEXT NOT NULL,
    source       TEXT NOT NULL,
    published_by TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    effective_at BIGINT NOT NULL
);
CREATE INDEX policies_by_tenant ON policies (tenant, effective_at, id);

CREATE TABLE apps (
    tenant      TEXT NOT NULL,
    name        TEXT NOT NULL,
    key_hash    TEXT NOT NULL UNIQUE,
    created_at  BIGINT NOT NULL,
    rate_window BIGINT NOT NULL DEFAULT 0,
    rate_used   BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE sessions (
    id           TEXT PRIMARY KEY,
    token_hash   TEXT NOT NULL UNIQUE,
    tenant       TEXT NOT NULL,
    app          TEXT NOT NULL,
    customer_id  TEXT NOT NULL,
    requested_by TEXT NOT NULL,
    stage        TEXT NOT NULL,
    expires_at   BIGINT NOT NULL,
    max_calls    BIGINT NOT NULL,
    max_requests BIGINT NOT NULL,
    calls        BIGINT NOT NULL,
    requests     BIGINT NOT NULL,
    refusals     BIGINT NOT NULL,
    stopped      TEXT NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- A removed reviewer keeps their row, so that their decisions keep a name.
CREATE TABLE reviewers (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    email      TEXT NOT NULL,
    roles      TEXT NOT NULL,
    removed_at BIGINT,
    UNIQUE (tenant, email)
);

CREATE TABLE credentials (
    hash        TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    reviewer_id TEXT NOT NULL REFERENCES reviewers (id),
    expires_at  BIGINT NOT NULL
);

-- Columns are what queries need; `progress` is the rest of the state, as JSON.
CREATE TABLE requests (
    seq         {{serial}},
    id          TEXT NOT NULL UNIQUE,
    tenant      TEXT NOT NULL,
    action      TEXT NOT NULL,
    app         TEXT NOT NULL,
    session_id  TEXT NOT NULL,
    customer_id TEXT NOT NULL,
    workflow_id TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    version     BIGINT NOT NULL,
    order_id    TEXT NOT NULL,
    status      TEXT NOT NULL,
    round       BIGINT NOT NULL,
    route       TEXT NOT NULL,
    amount      BIGINT NOT NULL,
    currency    TEXT NOT NULL,
    updated_at  BIGINT NOT NULL,
    expires_at  BIGINT,
    sent_at     BIGINT,
    paid_at     BIGINT,
    reversed_at BIGINT,
    ended_at    BIGINT,
    wake_at     BIGINT,
    watch_at    BIGINT,
    progress    TEXT NOT NULL,
    asked       TEXT NOT NULL
);
CREATE INDEX requests_by_tenant ON requests (tenant, seq);
CREATE INDEX requests_by_customer ON requests (tenant, customer_id, seq);
CREATE INDEX requests_by_order ON requests (tenant, order_id, seq);
CREATE INDEX requests_by_status ON requests (tenant, status, seq);
CREATE INDEX requests_open ON requests (seq) WHERE ended_at IS NULL;
CREATE INDEX requests_open_by_customer ON requests (tenant, customer_id) WHERE ended_at IS NULL;
CREATE INDEX requests_rejected ON requests (tenant, customer_id, ended_at) WHERE status = 'rejected';
CREATE INDEX requests_waiting ON requests (tenant, expires_at, id) WHERE status = 'pending' AND route = 'review';
CREATE INDEX requests_sent ON requests (tenant, sent_at, action, app, currency, amount) WHERE sent_at IS NOT NULL;
CREATE INDEX requests_to_wake ON requests (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX requests_to_watch ON requests (watch_at) WHERE watch_at IS NOT NULL;

-- Every idempotency key ever used, by the request id derived from it.
CREATE TABLE request_keys (
    id         TEXT PRIMARY KEY,
    request_id TEXT NOT NULL REFERENCES requests (id),
    digest     TEXT NOT NULL
);

CREATE TABLE rounds (
    request_id TEXT NOT NULL REFERENCES requests (id),
    round      BIGINT NOT NULL,
    cause      TEXT NOT NULL,
    read_at    BIGINT NOT NULL,
    package    TEXT NOT NULL,
    PRIMARY KEY (request_id, round)
);

-- reviewer_id is empty for the customer's own confirmation.
CREATE TABLE decisions (
    request_id  TEXT NOT NULL REFERENCES requests (id),
    round       BIGINT NOT NULL,
    reviewer_id TEXT NOT NULL,
    at          BIGINT NOT NULL,
    choice      TEXT NOT NULL,
    decision    TEXT NOT NULL,
    PRIMARY KEY (request_id, round, reviewer_id)
);

-- `seq` is an entry's place in the sealed log, and NULL until it is sealed.
CREATE TABLE audit_entries (
    id             {{serial}},
    at             BIGINT NOT NULL,
    tenant         TEXT NOT NULL,
    request_id     TEXT NOT NULL,
    event          TEXT NOT NULL,
    actor          TEXT NOT NULL,
    facts          TEXT NOT NULL,
    private_digest TEXT NOT NULL,
    seq            BIGINT
);
CREATE INDEX audit_entries_by_request ON audit_entries (request_id, id);
CREATE UNIQUE INDEX audit_entries_sealed ON audit_entries (seq) WHERE seq IS NOT NULL;
CREATE INDEX audit_entries_unsealed ON audit_entries (id) WHERE seq IS NULL;

-- Personal data and free text, outside the log so that they can be erased.
CREATE TABLE audit_private (
    entry_id    BIGINT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    salt        TEXT NOT NULL,
    content     TEXT NOT NULL
);

CREATE TABLE heartbeats (
    job TEXT PRIMARY KEY,
    at  BIGINT NOT NULL
);
