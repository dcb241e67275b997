package ops

import (
	"devk/pkg/config"
	"devk/pkg/internal/live"
	"devk/pkg/internal/node/kubeadm"
)

// CheckSettings returns the error with which a start would refuse to create a cluster of these settings, on any driver.
func CheckSettings(env live.Env, name string, given config.Cluster) error {
	goal, err := startGoal(env, name, nil, given)
	if err != nil {
		return err
	}
	p := goal.Wanted
	for i, node := range p.Nodes {
		// As in a start, the first and the last node stand for all that have no patches of their own.
		if i > 0 && i < len(p.Nodes)-1 && len(node.KubeadmPatches) == 0 {
			continue
		}
		setup := kubeadm.Setup{Kubernetes: p.Kubernetes, Name: p.Name, Node: node, Members: p.Nodes, First: i == 0}
		if _, err := setup.Config(); err != nil {
			return err
		}
	}
	return nil
}
