.PHONY: test-drivers test-drivers-all bench-vm

test-rest: test-drivers
test-all: test-drivers-all
bench: bench-vm

test-drivers: prepare
	$(LAB) run scripts/go-test -count=1 -timeout=30m -tags=integration ./pkg/internal/drivers

# Adds kvm2, qemu, and virtualbox on its stand-in. One machine runs at a time.
test-drivers-all: prepare
	$(LAB) run scripts/go-test -count=1 -timeout=1h -p=1 -tags=integration,slow ./pkg/internal/drivers ./pkg/internal/drivers/virtualbox

bench-vm: prepare
	go build -o bin/bench-vm ./test/bench/vm
	$(LAB) run bin/bench-vm $(BENCH_VM_FLAGS)
