package etcd

import (
	"bytes"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"
)

// protobufMark begins each built-in object that the API server has stored, unless the user has it encrypted.
const protobufMark = "k8s\x00"

// Unwrap returns the envelope of a stored object, which has the object's type and its protobuf.
func Unwrap(value []byte) (envelope runtime.Unknown, err error) {
	message, isProtobuf := bytes.CutPrefix(value, []byte(protobufMark))
	if !isProtobuf {
		return envelope, errors.New("it is not stored as protobuf")
	}
	err = envelope.Unmarshal(message)
	return envelope, err
}

// Wrap returns the value under which the API server would store an envelope.
func Wrap(envelope runtime.Unknown) ([]byte, error) {
	message, err := envelope.Marshal()
	return append([]byte(protobufMark), message...), err
}

// CutField reads a length-delimited protobuf field, whose number is below 16, from the start of data.
// Its content is nil if there is no such field.
func CutField(data []byte, number protowire.Number) (content, rest []byte) {
	if len(data) == 0 || uint64(data[0]) != protowire.EncodeTag(number, protowire.BytesType) {
		return nil, nil
	}
	content, length := protowire.ConsumeBytes(data[1:])
	if length < 0 {
		return nil, nil
	}
	return content, data[1+length:]
}
