-- Times are milliseconds since 1970. `bytes` is what a row counts towards its tenant's quota.

CREATE TABLE tenants (
  name TEXT PRIMARY KEY,
  namespace TEXT NOT NULL UNIQUE,
  hadoop_user TEXT NOT NULL,
  keytab TEXT,
  inputs TEXT NOT NULL, -- a JSON list
  jobs INTEGER NOT NULL,
  memory_bytes INTEGER NOT NULL,
  seconds INTEGER NOT NULL,
  stored_bytes INTEGER NOT NULL
) STRICT;

CREATE TABLE tokens (
  id TEXT PRIMARY KEY,
  sha256 BLOB NOT NULL UNIQUE,
  tenant TEXT REFERENCES tenants, -- NULL for the operator
  created INTEGER NOT NULL,
  revoked INTEGER
) STRICT;

CREATE TABLE mappers (
  tenant TEXT NOT NULL REFERENCES tenants,
  hash TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (tenant, hash)
) STRICT;

CREATE TABLE versions (
  tenant TEXT NOT NULL REFERENCES tenants,
  dataset TEXT NOT NULL,
  hash TEXT NOT NULL,
  table_name TEXT NOT NULL,
  mapper TEXT,
  created INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  variables TEXT NOT NULL, -- a JSON object
  job TEXT NOT NULL,
  PRIMARY KEY (tenant, dataset, hash),
  FOREIGN KEY (tenant, mapper) REFERENCES mappers
) STRICT;

CREATE TABLE datasets (
  tenant TEXT NOT NULL,
  name TEXT NOT NULL,
  current TEXT NOT NULL,
  PRIMARY KEY (tenant, name),
  FOREIGN KEY (tenant, name, current) REFERENCES versions
) STRICT;

CREATE TABLE uploads (
  id TEXT PRIMARY KEY,
  tenant TEXT NOT NULL REFERENCES tenants,
  name TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  created INTEGER NOT NULL
) STRICT;
CREATE INDEX uploads_by_tenant ON uploads (tenant);

CREATE TABLE imports (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  tenant TEXT NOT NULL REFERENCES tenants,
  dataset TEXT NOT NULL,
  version TEXT NOT NULL,
  upload TEXT,
  idempotency_key TEXT,
  state TEXT NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  is_cancelled INTEGER NOT NULL DEFAULT 0,
  created INTEGER NOT NULL,
  started INTEGER,
  ended INTEGER,
  bytes INTEGER NOT NULL,
  request TEXT NOT NULL, -- JSON, as are the next two
  error TEXT,
  report TEXT,
  UNIQUE (tenant, idempotency_key)
) STRICT;
CREATE INDEX imports_by_tenant ON imports (tenant, number, bytes);
CREATE INDEX imports_by_state ON imports (state, tenant, number);
CREATE INDEX imports_by_start ON imports (tenant, started);
