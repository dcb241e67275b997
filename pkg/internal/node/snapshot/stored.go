package snapshot

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"devk/pkg/internal/node/etcd"
)

// unwrap returns the envelope of an item that is a core object of the given kind.
func unwrap(item etcd.Item, kind string) (envelope runtime.Unknown, is bool) {
	envelope, err := etcd.Unwrap(item.Value)
	return envelope, err == nil && envelope.APIVersion == "v1" && envelope.Kind == kind
}

// decodePod fails for an item that is no pod. A pod is never written from its type, which lacks a newer Kubernetes' fields.
func decodePod(item etcd.Item) (pod corev1.Pod, is bool) {
	envelope, is := unwrap(item, "Pod")
	return pod, is && pod.Unmarshal(envelope.Raw) == nil
}

func decodeVolume(item etcd.Item) (volume corev1.PersistentVolume, is bool) {
	envelope, is := unwrap(item, "PersistentVolume")
	return volume, is && volume.Unmarshal(envelope.Raw) == nil
}

// editFields returns a protobuf message with each field that holds a text or a message replaced
// by what edit makes of its content, or dropped if that is nil. All other fields stay as they are.
func editFields(message []byte, edit func(field protowire.Number, content []byte) []byte) []byte {
	edited := []byte{}
	for rest := message; len(rest) > 0; {
		field, kind, length := protowire.ConsumeField(rest)
		if length < 0 {
			return message
		}
		if kind != protowire.BytesType {
			edited = append(edited, rest[:length]...)
		} else {
			_, _, tagLength := protowire.ConsumeTag(rest)
			content, _ := protowire.ConsumeBytes(rest[tagLength:])
			if content = edit(field, slices.Clip(content)); content != nil {
				edited = protowire.AppendBytes(protowire.AppendTag(edited, field, kind), content)
			}
		}
		rest = rest[length:]
	}
	return edited
}
