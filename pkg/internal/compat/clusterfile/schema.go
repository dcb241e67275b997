package clusterfile

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"devk/pkg/config"
	"devk/pkg/internal/compat/settings"
)

// baseSchema describes the nodes, and the keys that are not written as their flags are.
//
//go:embed schema.json
var baseSchema []byte

type property struct {
	Description          string              `json:"description,omitempty"`
	Type                 []string            `json:"type"`
	Items                *property           `json:"items,omitempty"`
	Examples             []json.RawMessage   `json:"examples,omitempty"`
	Properties           map[string]property `json:"properties,omitempty"`
	AdditionalProperties *bool               `json:"additionalProperties,omitempty"`
}

// Schema returns the JSON Schema of cluster files. describe gives a setting's help.
func Schema(resolver settings.Resolver, describe func(config.Setting) string) ([]byte, error) {
	generated := map[string]property{}
	for _, setting := range resolver.All() {
		group, key, grouped := strings.Cut(setting.Key, ".")
		if !grouped {
			generated[setting.Key] = propertyOf(setting, describe(setting))
			continue
		}
		if generated[group].Properties == nil {
			generated[group] = property{Type: []string{"object"}, Properties: map[string]property{}, AdditionalProperties: new(false)}
		}
		generated[group].Properties[key] = propertyOf(setting, describe(setting))
	}

	var schema, properties map[string]json.RawMessage
	text, err := json.Marshal(generated)
	// The second decoding puts the base's keys over the generated ones.
	err = errors.Join(err, json.Unmarshal(baseSchema, &schema), json.Unmarshal(text, &properties))
	if err = errors.Join(err, json.Unmarshal(schema["properties"], &properties)); err == nil {
		schema["properties"], err = json.Marshal(properties)
	}
	if err != nil {
		return nil, fmt.Errorf("making the schema: %w", err)
	}
	return json.MarshalIndent(schema, "", "  ")
}

// propertyOf allows for YAML, which takes 1.36 for a number and a pod network named false for a Boolean.
func propertyOf(setting config.Setting, help string) property {
	value := property{Description: help, Type: []string{"string", "number"}}
	switch setting.Type {
	case config.BoolType:
		return property{Description: help, Type: []string{"boolean"}, Examples: []json.RawMessage{[]byte(setting.Example)}}
	case config.NameOrPathType:
		value.Type = []string{"string", "boolean"}
	}
	if example, err := json.Marshal(setting.Example); err == nil && setting.Example != "" {
		value.Examples = []json.RawMessage{example}
	}
	if setting.Shape != config.Single {
		value.Items, value.Type = &property{Type: value.Type}, append([]string{"array"}, value.Type...)
	}
	return value
}
