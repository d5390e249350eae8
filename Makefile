.DEFAULT_GOAL := help
.PHONY: help build run test lint chaos bench

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-6s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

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

chaos: build ## Kill and disturb real processes, then check that nothing was paid twice
	go run ./internal/chaos $(ARGS)

bench: build ## Measure throughput and latency
	go run ./internal/bench $(ARGS)
