.PHONY: bench-commands test-sleep

bench: bench-commands

# The Go API would otherwise compile the node agent in the middle of a timing.
bench-commands: prepare
	go build -overlay=bin/agents/overlay.json -o bin/bench-commands ./test/bench/commands
	$(LAB) run bin/bench-commands -json bin/bench-commands.json $(BENCH_COMMANDS_FLAGS)

# CERT_MANAGER_CHART and CERT_MANAGER_IMAGES are as for bench-prepared.
test-sleep: prepare
	$(LAB) run scripts/go-test -count=1 -timeout=1h -tags=integration,slow -run='^TestSleep' ./test/integration
