-- The store is the root of trust, so Temporal's user cannot even connect to it.
\getenv store_password STORE_PASSWORD
\getenv temporal_password TEMPORAL_PASSWORD

CREATE ROLE refundgate LOGIN PASSWORD :'store_password';
CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';

CREATE DATABASE refundgate OWNER refundgate;
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;

REVOKE ALL ON DATABASE refundgate, temporal, temporal_visibility FROM PUBLIC;
