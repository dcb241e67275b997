.PHONY: prepare-release prepare-releases test-release

# What users stored with an earlier release must open whole. CI tries the last release, and the slow tests the first too.
prepare-release: prepare
	scripts/old-release last

prepare-releases: prepare-release
	scripts/old-release first

test-release: prepare-releases
	$(LAB) run scripts/go-test -count=1 -timeout=30m -tags=integration,slow -run='^TestRelease' ./test/integration

test-rest: prepare-release
test-all: prepare-releases
