.DEFAULT_GOAL := help
.PHONY: help build run test lint validate chaos bench dist installcheck

VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/refundgate; the first build takes a few minutes
	go build -o bin/refundgate ./cmd/refundgate

run: build ## Start the demo, with a sandbox shop and no real money
	bin/refundgate demo $(ARGS)

# Two packages at a time, since some run a Temporal server. Most of their tests
# wait on its timers rather than the processor, so several run at once.
test: ## Run the tests; flags go in ARGS, as in ARGS='-run Once'
	go test -p 2 -parallel 6 -timeout 15m ./... $(ARGS)

lint: ## Run golangci-lint, go vet and workflowcheck; installs the linters in bin/tools
	.ci/lint

validate: ## Check deploy/ with Compose, Caddy, kustomize, systemd and promtool
	.ci/validate

chaos: build ## Kill and disturb real processes, then check that nothing was paid twice
	go run ./internal/chaos $(ARGS)

bench: build ## Measure throughput and latency
	go run ./internal/bench $(ARGS)

dist: ## Build static archives in dist/; each of PLATFORMS takes minutes the first time
	.ci/dist "$(DIST)" "$(VERSION)" $(PLATFORMS)

installcheck: ## Install from an archive and by go install, and pay a refund with each; takes minutes
	go test -count 1 -timeout 60m -v -run '^TestInstalled' ./e2e -install
