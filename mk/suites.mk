.PHONY: conformance-gateway test-kubebuilder test-makers

# Other projects' own tests. They take minutes to compile, so CI runs none of them.
conformance-gateway test-all: export DEVK_LAB_SUITES := gateway
test-kubebuilder: export DEVK_LAB_SUITES := kubebuilder
# The project's .dockerignore needs BuildKit, which the system's Docker may lack.
test-kubebuilder: export DEVK_LAB_DOCKER := current
conformance-gateway test-kubebuilder test-makers: export DEVK_LAB_PARTS := day docker engines suites tools
conformance-gateway test-kubebuilder test-makers: export DEVK_LAB_VERSIONS :=

SUITE_TESTS := $(LAB) run scripts/go-test -count=1 -timeout=2h -tags=integration,slow ./test/integration

conformance-gateway: prepare
	$(SUITE_TESTS) -run='^TestSuiteOfGatewayAPI$$'

# CERT_MANAGER_CHART names cert-manager's chart, and CERT_MANAGER_IMAGES its images from `docker save`.
test-kubebuilder: prepare
	$(SUITE_TESTS) -run='^TestSuiteOfKubebuilder$$'

# DEVK_MAKERS names a folder with what only the makers of Calico, Cilium and Headlamp supply.
test-makers: prepare
	@scripts/install apt chromium
	$(SUITE_TESTS) -run='^TestMakers'
