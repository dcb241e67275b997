.PHONY: test-versions

# Versions that may have to be compiled. Any others can be named, as in VERSIONS="1.31 1.38.0-rc.0".
VERSIONS ?= 1.35 1.36

test-versions: export DEVK_LAB_VERSIONS = 1.35 $(VERSIONS)
test-versions: export DEVK_LAB_PARTS = engines tools
test-versions: prepare-releases
	$(LAB) run scripts/go-test -count=1 -timeout=1h -tags=integration,slow,versions -run='^TestVersion' ./test/integration
