# Tools that are not system packages, and the lab's cache of kits, live here.
export DEVK_LAB_DIR ?= $(HOME)/.cache/devk-lab
export PATH := $(DEVK_LAB_DIR)/bin:$(PATH)
export CGO_ENABLED := 0
# A cache shared between checkouts replays findings under another's paths, where no //nolint is found.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache

MAKEFLAGS += --no-print-directory
LAB := test/integration/lab

# The version that clusters in tests run, if not devk's default.
export DEVK_LAB_KUBERNETES = $(KUBERNETES)

.PHONY: build demo smoke prepare lint test test-unit prepare-core test-core test-rest test-integration test-vm test-all fuzz catalogue bench bench-plan bench-start go
.NOTPARALLEL:

build: go
	scripts/build bin/devk

go:
	@scripts/install go

demo: go
	scripts/demo

# This needs no lab, and so runs against the real engine, hypervisor and download servers.
DRIVER ?= docker
smoke: build
	scripts/smoke $(DRIVER) $(SMOKE_FLAGS)

# The lab has no network, so the tests' modules are fetched here too.
prepare: go
	go mod download
	$(LAB) prepare

lint: go
	@scripts/install lint
	scripts/check-shell
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "not formatted: $$unformatted"; exit 1; }
	go vet -tags integration,slow,versions,computers ./...
	golangci-lint run --build-tags integration,slow,versions,computers ./...
	GOOS=darwin GOARCH=arm64 go vet ./cmd/... ./pkg/...
	GOOS=windows go vet ./cmd/... ./pkg/...

# The newest version that package mirrors have prebuilt.
test: KUBERNETES ?= 1.34
# Preparing waits for downloads much of the time, so the unit tests share the cores with it. Two runs of apt would fight for its lock.
test: go
	@scripts/install apt gcc libc6-dev iproute2 nftables curl
	$(MAKE) test-unit & unit=$$!; $(MAKE) prepare-core KUBERNETES=$(KUBERNETES); prepared=$$?; wait $$unit && exit $$prepared
	$(MAKE) test-core KUBERNETES=$(KUBERNETES)

# The race detector needs cgo, the tests of NetworkPolicies need ip and nft, and the install script needs curl.
test-unit: go
	@scripts/install apt gcc libc6-dev iproute2 nftables curl
	CGO_ENABLED=1 scripts/go-test -race -timeout=30m ./...

# The core tests need only an engine and one kit. The rest need addons, hosts, other versions and libvirt.
CORE_TESTS := SnapshotsAndReset|Run|ClusterFile|RefusedBeforeAnythingIsCreated|InterruptedAndWaitingCommands
VM_TESTS := '^Test(KVM2|VM)'
INTEGRATION := $(LAB) run scripts/go-test -count=1 -timeout=1h -tags=integration ./test/integration

test-integration: test-core test-rest

prepare-core test-core: export DEVK_LAB_PARTS := docker engines tools
prepare-core: go
	go mod download
	DEVK_LAB_VERSIONS= $(LAB) prepare

# Tests wait much of the time, so they share the cores in two labs.
test-core: prepare-core
	$(INTEGRATION) -run='^TestClusterLife$$' & first=$$!; \
	$(INTEGRATION) -run='^Test($(CORE_TESTS))$$'; second=$$?; \
	wait $$first && exit $$second

# With VM=yes, a third lab has the emulated machine.
test-rest: prepare
	$(if $(VM),$(INTEGRATION) -run=$(VM_TESTS),true) & machine=$$!; \
	$(INTEGRATION) -run='^Test[A-O]' -skip='^Test(KVM2|(ClusterLife|$(CORE_TESTS))$$)' & first=$$!; \
	$(INTEGRATION) -skip='^Test([A-O]|VM|($(CORE_TESTS))$$)'; second=$$?; \
	wait $$first; first=$$?; wait $$machine && exit $$((first || second))

test-vm: prepare
	$(INTEGRATION) -run=$(VM_TESTS)

test-all: test-unit prepare
	$(LAB) run scripts/go-test -count=1 -timeout=4h -tags=integration,slow -skip='^Test(Makers|SuiteOfKubebuilder)' ./test/integration

FUZZTIME ?= 2m
fuzz: go
	scripts/fuzz $(FUZZTIME)

catalogue: go
	mkdir -p bin
	go test ./translations -run TestCatalogues -update

bench: bench-plan bench-start

bench-plan: go
	go test -run='^$$' -bench=Plan ./pkg/internal/ops

bench-start: prepare
	go build -o bin/bench ./test/bench/start
	go build -o bin/empty ./test/bench/start/empty
	$(LAB) run bin/bench -empty bin/empty -json bin/bench.json $(BENCH_FLAGS)

-include mk/*.mk
