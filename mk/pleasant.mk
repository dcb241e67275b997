.PHONY: bench-day

bench: bench-day

# KIND_IMAGE names kind's node image, as a file from `docker save`. Without it, kind is left out.
bench-day: export DEVK_LAB_PARTS := docker engines tools
bench-day: prepare-core
	go build -o bin/bench-day ./test/bench/day
	$(LAB) run bin/bench-day $(BENCH_DAY_FLAGS)
