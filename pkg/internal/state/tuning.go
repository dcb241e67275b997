package state

import (
	"fmt"

	"devk/pkg/config"
)

// Tuning is the settings that can keep Kubernetes from starting, and that can be changed back.
type Tuning struct {
	CPUs             config.Amount        `json:"CPUs"`
	MemoryMiB        config.Amount        `json:"Memory"`
	NodePortRange    string               `json:"NodePortRange,omitempty"`
	AdmissionPlugins []string             `json:"AdmissionPlugins,omitempty"`
	FeatureGates     map[string]bool      `json:"FeatureGates,omitempty"`
	ExtraOptions     []config.ExtraOption `json:"ExtraOptions,omitempty"`
	// Components are by the node's name.
	Components map[string]map[string]config.Component `json:"Components,omitempty"`
}

// Tuning returns the profile's present one.
func (p *Profile) Tuning() Tuning {
	k := p.Kubernetes
	tuning := Tuning{p.CPUs, p.MemoryMiB, k.NodePortRange, k.AdmissionPlugins, k.FeatureGates, k.ExtraOptions, map[string]map[string]config.Component{}}
	for _, node := range p.Nodes {
		if len(node.Components) > 0 {
			tuning.Components[node.Name] = node.Components
		}
	}
	return tuning
}

// SetTuning puts a tuning in place of the profile's.
func (p *Profile) SetTuning(tuning Tuning) {
	k := &p.Kubernetes
	p.CPUs, p.MemoryMiB = tuning.CPUs, tuning.MemoryMiB
	k.NodePortRange, k.AdmissionPlugins, k.FeatureGates, k.ExtraOptions = tuning.NodePortRange, tuning.AdmissionPlugins, tuning.FeatureGates, tuning.ExtraOptions
	for i := range p.Nodes {
		p.Nodes[i].Components = tuning.Components[p.Nodes[i].Name]
	}
}

// Equal takes an empty list and none for the same.
func (t Tuning) Equal(other Tuning) bool { return fmt.Sprint(t) == fmt.Sprint(other) }
