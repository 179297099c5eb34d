VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -X github.com/toolloop/toolloop/internal/app/command.version=$(VERSION)
FUZZTIME ?= 2m

# Without the temporal CLI, --dev and the tests use our own server.
SERVER := $(if $(shell command -v temporal),,bin/toolloop-devserver)

.PHONY: build demo test lint apidiff chaos fuzz bench dist devserver clean

build: $(SERVER)
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

demo: build
	@bin/starter demo

# Packages run one at a time, since each starts servers of its own.
test: build
	TOOLLOOP_TEST_BIN=$(CURDIR)/bin scripts/test -p 1 -timeout 30m ./...

lint:
	golangci-lint run
	go vet ./...
	workflowcheck -config workflowcheck.yaml . ./workflows ./examples/...

apidiff:
	scripts/apidiff

chaos: build
	TOOLLOOP_TEST_BIN=$(CURDIR)/bin go test ./test/chaos -count 1 -v -timeout 60m -runs 200 -kills 50

fuzz:
	scripts/fuzz $(FUZZTIME)

bench: build
	TOOLLOOP_TEST_BIN=$(CURDIR)/bin go test -run '^$$' -bench . -benchtime 1x -timeout 90m ./test/bench
	go test -run '^$$' -bench Latency -benchtime 50x ./sandbox/docker
	go test -run '^$$' -bench Drained -benchtime 3x ./sandbox/docker
	go test -run '^$$' -bench . -p 1 ./internal/pagetext ./confine ./guard ./ssrf ./tool/mcp
	go test -run '^$$' -bench . -p 1 ./approval ./internal/toolsearch ./workspace ./document/...
	go test -run '^$$' -bench 'Fetch|Search|OneFile' -benchtime 3x ./activities/builtin
	go test -run '^$$' -bench CodeWithFiles -benchtime 30x ./activities/builtin

dist:
	scripts/dist '$(VERSION)'

devserver: bin/toolloop-devserver

bin/toolloop-devserver: $(wildcard devserver/*.go) devserver/go.mod
	@echo "Building a local Temporal server from Go modules. The first time, this takes some minutes."
	go build -C devserver -o ../$@ .

clean:
	rm -rf bin dist .cache
