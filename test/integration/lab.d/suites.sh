# Other projects' own test suites. Each takes minutes to compile, so DEVK_LAB_SUITES names those that are wanted.
export GATEWAY_SUITE=$shared/gateway-suite OPERATOR_PROJECT=$shared/operator/project

prepare_suites() {
	if [[ ${DEVK_LAB_SUITES-} == *gateway* ]]; then
		mkdir -p "$GATEWAY_SUITE"
		CGO_ENABLED=0 go test -C "$repo/test/gatewayapi" -c -vet=off -o "$GATEWAY_SUITE/conformance.test"
		CGO_ENABLED=0 go build -C "$repo/test/gatewayapi" -o "$GATEWAY_SUITE/" sigs.k8s.io/gateway-api/conformance/echo-basic
	fi
	if [[ ${DEVK_LAB_SUITES-} == *kubebuilder* && ! -e $OPERATOR_PROJECT ]]; then
		CGO_ENABLED=0 "$repo/scripts/operator-project" "${OPERATOR_PROJECT%/*}"
	fi
}
