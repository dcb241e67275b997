// Package gatewayapi is Gateway API's own conformance suite. It is a module apart, so that devk does not depend on the suite.
package gatewayapi

import (
	"testing"

	"sigs.k8s.io/gateway-api/conformance"
)

// TestConformance takes the cluster of KUBECONFIG, and the suite's own flags.
func TestConformance(t *testing.T) { conformance.RunConformance(t) }
