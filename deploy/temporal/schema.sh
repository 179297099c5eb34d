#!/bin/sh
# Makes Temporal's two databases, or brings them up to the schema that the tool holds. Safe to
# repeat. The SQL_* variables say where PostgreSQL is.
set -eu

migrate() {
	export SQL_DATABASE="$1"
	temporal-sql-tool create-database
	temporal-sql-tool setup-schema --version 0.0
	temporal-sql-tool update-schema --schema-name "postgresql/v12/$2"
}

migrate temporal temporal
migrate temporal_visibility visibility
