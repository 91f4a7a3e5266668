# Every target compiles with the same settings, so that all share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(sort -trimpath $(shell go env GOFLAGS))

BINARY := bin/queue-metrics-adapter
GOTESTSUM := go run gotest.tools/gotestsum@v1.13.0
PACKAGES ?= ./...
DIST := dist
VERSION :=
RUN :=
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# Installs groups of programs, and puts them on PATH for the command that follows.
with = PATH="$$(hack/tools.sh $(1))" &&

.PHONY: help build test lint schema demo bench dist clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-6s %s\n", $$1, $$2}' Makefile

build: ## Build bin/queue-metrics-adapter
	go build -o $(BINARY) ./cmd/queue-metrics-adapter

# The slow tests mostly wait, so more run at once than there are cores. Vetting is lint's job.
test: build ## Run the tests, and list any that were skipped (PACKAGES=./test/e2e RUN=Scale narrows them)
	@$(call with,kubernetes kustomize redis rabbitmq azurite prometheus lint) ADAPTER_BINARY="$(CURDIR)/$(BINARY)" \
		$(GOTESTSUM) --format-hide-empty-pkg -- -count=1 -vet=off -p 4 -parallel 32 -timeout 20m -run '$(RUN)' $(PACKAGES)

# golangci-lint caches findings by a file's content, but with its absolute path. From a cache that another
# checkout filled, it would apply that checkout's nolint comments. So each path has a cache of its own.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache/$(firstword $(shell pwd -P | cksum))
lint: ## Run golangci-lint
	@$(call with,lint) golangci-lint run $(PACKAGES) && cd hack/dist && golangci-lint run

schema: ## Write the configuration's JSON Schema again, also within the chart's
	go test ./adapter/config -run TestShippedSchemas -update

demo: build ## Watch a real HPA follow a simulated queue; needs no account and no cluster
	@$(call with,kubernetes) go run ./hack/demo

bench: build ## Measure the adapter beside two baselines
	@$(call with,kubernetes) go run ./hack/bench

dist: ## Build binaries, the chart and an image archive into dist/ (PLATFORMS=linux/amd64 narrows them)
	@$(call with,helm) go run -C hack/dist . -root "$(CURDIR)" -out "$(abspath $(DIST))" -version '$(VERSION)' $(PLATFORMS)

clean: ## Remove what was built and installed
	rm -rf bin dist .tools
