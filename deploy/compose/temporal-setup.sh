#!/bin/sh
# Prepares Temporal, in its admin-tools image. Each step runs at every
# `docker compose up`, and changes nothing when there is nothing to do.
set -eu

migrate() {
	temporal-sql-tool --database "$1" setup-schema --version 0.0
	temporal-sql-tool --database "$1" update-schema --schema-name "postgresql/v12/$2"
}

has_namespace() {
	temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1
}

case $1 in
schema)
	migrate temporal temporal
	migrate temporal_visibility visibility
	;;
namespace)
	# The server may still be starting.
	for _ in $(seq 60); do
		has_namespace && exit
		temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 30d || sleep 2
	done
	exit 1
	;;
esac
