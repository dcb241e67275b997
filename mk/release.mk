.PHONY: prepare-release test-release

# What users stored with the last release must open whole.
prepare-release: prepare
	scripts/last-release

test-release: prepare-release
	$(LAB) run scripts/go-test -count=1 -timeout=30m -tags=integration,slow -run='^TestRelease' ./test/integration

test-all: prepare-release
