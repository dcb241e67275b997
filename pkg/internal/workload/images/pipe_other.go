//go:build !linux

package images

import "io"

// widen does nothing, since only Linux can resize a pipe.
func widen(io.Reader) {}
