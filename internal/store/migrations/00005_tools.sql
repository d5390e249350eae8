-- +goose Up

-- The definition that each upstream tool was accepted with.
CREATE TABLE tool_pins (
    tenant     TEXT NOT NULL,
    upstream   TEXT NOT NULL,
    tool       TEXT NOT NULL,
    digest     TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (tenant, upstream, tool)
);

-- The calls that a session made, or whose results it was shown. They outlive the
-- session, since a call that waited for review is judged again before it runs.
CREATE TABLE session_calls (
    session_id TEXT NOT NULL,
    request_id TEXT NOT NULL REFERENCES requests (id),
    tool       TEXT NOT NULL,
    tags       TEXT NOT NULL,
    PRIMARY KEY (session_id, request_id)
);

-- A model's opinions, by the digest of what it was asked. Its words may quote
-- the customer's data.
CREATE TABLE tool_opinions (
    question    TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    customer_id TEXT NOT NULL,
    at          BIGINT NOT NULL,
    opinion     TEXT NOT NULL
);
CREATE INDEX tool_opinions_by_customer ON tool_opinions (tenant, customer_id);
CREATE INDEX tool_opinions_by_age ON tool_opinions (at);
