-- +goose Up
ALTER TABLE audit_entries ADD COLUMN checksum TEXT NOT NULL DEFAULT '';
CREATE INDEX audit_entries_by_time ON audit_entries (at);
CREATE INDEX audit_entries_erasures ON audit_entries (id) WHERE event = 'customer.erased';
CREATE INDEX audit_private_by_customer ON audit_private (customer_id);

-- The Merkle tree, one row a leaf. `hashes` is the leaf's hash and then those of
-- the subtrees that it completes, 32 bytes each.
CREATE TABLE audit_tree (
    seq      BIGINT PRIMARY KEY,
    entry_id BIGINT NOT NULL UNIQUE,
    hashes   BYTEA NOT NULL
);

-- `signer` is a public key. It says who signed, not that they are to be trusted.
CREATE TABLE audit_checkpoints (
    size   BIGINT PRIMARY KEY,
    signer TEXT NOT NULL,
    note   TEXT NOT NULL
);

CREATE INDEX requests_paid ON requests (tenant, paid_at, seq) WHERE paid_at IS NOT NULL;
CREATE INDEX requests_reversed ON requests (tenant, reversed_at, seq) WHERE reversed_at IS NOT NULL;
