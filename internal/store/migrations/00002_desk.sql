-- +goose Up
-- A person claims one request at a time, so this table stays as small as the staff.
CREATE TABLE claims (
    reviewer_id TEXT PRIMARY KEY REFERENCES reviewers (id),
    tenant      TEXT NOT NULL,
    request_id  TEXT NOT NULL,
    expires_at  BIGINT NOT NULL
);

-- `finding` is empty until an auditor has looked.
CREATE TABLE second_looks (
    seq         {{serial}},
    request_id  TEXT NOT NULL UNIQUE REFERENCES requests (id) ON DELETE CASCADE,
    tenant      TEXT NOT NULL,
    drawn_at    BIGINT NOT NULL,
    finding     TEXT NOT NULL,
    reviewer_id TEXT NOT NULL,
    marked_at   BIGINT
);
CREATE INDEX second_looks_by_finding ON second_looks (tenant, finding, seq);

-- The last audit entry that second looks have been drawn from.
CREATE TABLE second_look_draws (
    tenant   TEXT PRIMARY KEY,
    entry_id BIGINT NOT NULL
);
