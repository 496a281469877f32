# CONTRIBUTING.md says when to run which target.

SHELL := bash
MAKEFLAGS += --no-print-directory

GOLANGCI_LINT := v2.12.2
ACTIONLINT := v1.7.12
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/runcue-ci/$(GOLANGCI_LINT)-$(ACTIONLINT)
export PATH := $(TOOLS):$(PATH)

# The quick race run covers the packages that start goroutines, and a sample of the engine's tests and of the scripts.
CONCURRENT := ./internal/deploy/apply ./internal/deploy/dispatch ./internal/deploy/metrics \
	./internal/emulator ./internal/google/... ./internal/report
SAMPLE := apply_|canary_(cycle|good|interrupted)|last_undoes|prune_leftovers|run_exactly|schedule_race

# The simulation starts from a new seed each time. To repeat a run, pass the seed that it printed.
FIRST_SEED := $(shell date +%s)
HISTORIES := 1000

# stages makes each of the targets in turn, and prints how long it took.
stages = @for stage in $(1); do \
		echo "== $$stage"; start=$$SECONDS; \
		$(MAKE) $$stage || exit; \
		echo "== $$stage took $$((SECONDS - start)) s"; \
	done; echo "== $@ took $$SECONDS s"

.PHONY: check check-all tools format lint test race-sample variants conformance simulate race update

check:
	$(call stages,tools format lint test race-sample)

check-all:
	$(call stages,tools format lint test variants conformance simulate race)

tools: $(TOOLS)/golangci-lint $(TOOLS)/actionlint

$(TOOLS)/golangci-lint:
	GOBIN="$(TOOLS)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT)

$(TOOLS)/actionlint:
	GOBIN="$(TOOLS)" go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT)

format:
	@files=$$(gofmt -l .) && [ -z "$$files" ] || { echo "run gofmt -w on: $$files"; exit 1; }

lint: tools
	go vet -tags exhaustive ./...
	"$(TOOLS)/golangci-lint" run --timeout 20m ./...
	"$(TOOLS)/actionlint" .github/workflows/*.yaml

test:
	go test ./...

race-sample:
	go test -race $(CONCURRENT)
	go test -race ./internal/engine -run 'TwoApplies|Interrupted|Outage|LostAnswer'
	go test -race ./internal/testing/simulation -histories 8
	go test -race ./cmd/runcue -run 'TestScripts/^($(SAMPLE))'

variants:
	go test -tags exhaustive -timeout 30m ./internal/testing/scripttest

conformance:
	go test -tags exhaustive ./internal/testing/conformance

simulate:
	go test -timeout 0 ./internal/testing/simulation -first-seed $(FIRST_SEED) -histories $(HISTORIES)

race:
	go test -race -tags exhaustive -timeout 60m ./...

update:
	go test ./cmd/runcue -run TestScripts -update
	go test ./internal/cli ./internal/config/rules -update
