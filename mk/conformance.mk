.PHONY: conformance

CONFORMANCE = bin/conformance -cache=$(DEVK_LAB_DIR)/cache -kubernetes-version=$(KUBERNETES) $(CONFORMANCE_FLAGS)

# Kubernetes' own tests. A run that was cut short goes on where it stopped.
conformance: export DEVK_LAB_PARTS := docker engines tools
conformance: go
	DEVK_LAB_VERSIONS= $(LAB) prepare
	go build -o bin/conformance ./pkg/internal/conformance
	$(CONFORMANCE) prepare
	$(LAB) run $(CONFORMANCE) run
