package kube

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

const (
	keepReadyName    = "devk-keep-nodes-ready"
	keepReadyPolicy  = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/" + keepReadyName
	keepReadyBinding = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/" + keepReadyName
)

//go:embed keep_ready.yaml
var keepReady string

// KeepNodesReady returns once the API server refuses to mark the node, or any other, as not ready.
// When a frozen cluster thaws, the kubelet and the node controller both find their last sign
// of life long past. Either may say so before the next one comes, which takes DNS away for ten seconds.
func (c *Client) KeepNodesReady(ctx context.Context, node string) error {
	binding := fmt.Sprintf(`{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
		"metadata": {"name": %[1]q}, "spec": {"policyName": %[1]q, "validationActions": ["Deny"]}}`, keepReadyName)
	if err := errors.Join(c.Apply(ctx, keepReadyPolicy, []byte(keepReady)), c.Apply(ctx, keepReadyBinding, []byte(binding))); err != nil {
		return err
	}
	return Retry(ctx, func() error {
		const notReady = `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`
		err := c.Patch(ctx, "/api/v1/nodes/"+node+"/status?dryRun=All", types.StrategicMergePatchType, []byte(notReady))
		if err != nil && strings.Contains(err.Error(), "the cluster was only frozen") {
			return nil
		}
		return errors.Join(fmt.Errorf("the policy %s is not in force", keepReadyName), err)
	})
}

// LetNodesFail undoes KeepNodesReady.
func (c *Client) LetNodesFail(ctx context.Context) error {
	return errors.Join(c.Delete(ctx, keepReadyBinding), c.Delete(ctx, keepReadyPolicy))
}
