-- +goose Up
-- A supervisor's word on how a request was handled. The note is in the audit log.
CREATE TABLE feedback (
    request_id  TEXT PRIMARY KEY REFERENCES requests (id) ON DELETE CASCADE,
    tenant      TEXT NOT NULL,
    mark        TEXT NOT NULL,
    reviewer_id TEXT NOT NULL,
    marked_at   BIGINT NOT NULL
);
CREATE INDEX feedback_by_tenant ON feedback (tenant, marked_at);

-- A refund that goes well writes none of these events.
CREATE INDEX audit_entries_incidents ON audit_entries (tenant, at)
    WHERE event IN ('refused', 'request.repeated', 'payout.unknown', 'session.stopped');
