-- +goose Up

-- A channel's place in the sealed log. It hears of nothing from before `since`,
-- and is sent nothing before `quiet_until`.
CREATE TABLE notice_channels (
    tenant      TEXT NOT NULL,
    name        TEXT NOT NULL,
    since       BIGINT NOT NULL,
    next_seq    BIGINT NOT NULL,
    quiet_until BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- What has not been delivered yet, as references only. `due_at` is the next
-- try, the end of a lease, or NULL once the notice has been given up on.
CREATE TABLE notices (
    id          TEXT PRIMARY KEY,
    tenant      TEXT NOT NULL,
    channel     TEXT NOT NULL,
    event       TEXT NOT NULL,
    request_id  TEXT NOT NULL,
    round       BIGINT NOT NULL,
    reviewer_id TEXT NOT NULL,
    at          BIGINT NOT NULL,
    due_at      BIGINT,
    tries       BIGINT NOT NULL,
    trouble     TEXT NOT NULL
);
CREATE INDEX notices_due ON notices (tenant, channel, due_at);
CREATE INDEX notices_by_age ON notices (at);
