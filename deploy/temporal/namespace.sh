#!/bin/sh
# Makes the namespace TEMPORAL_NAMESPACE at TEMPORAL_ADDRESS, with the search
# attribute that shows a run's state. Safe to repeat.
set -eu

prepare() {
	temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
		temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 720h ||
		return
	temporal operator search-attribute create --namespace "$TEMPORAL_NAMESPACE" --name ToolLoopState --type Keyword
}

# The server opens its port, and then learns of the namespace, a little before it can use either.
for _ in $(seq 60); do
	prepare && exit
	sleep 1
done
echo "could not prepare the namespace $TEMPORAL_NAMESPACE at $TEMPORAL_ADDRESS" >&2
exit 1
