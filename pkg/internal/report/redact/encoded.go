package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"iter"
	"strings"
)

const (
	// maxEncodings is how many nested encodings are undone. A Helm release in a Secret's JSON has three.
	maxEncodings = 3
	shortestRun  = 16
	gzipMagic    = "\x1f\x8b\x08"
)

// findEncoded finds the runs of base64 that hold a secret, or that hold compressed data, which may have anything in it.
func findEncoded(text string, hasSecret func(decoded string) bool) (found []span) {
	for run := range runsOf(text, shortestRun, isBase64) {
		if hidesSecret(text[run.from:run.to], hasSecret) {
			found = append(found, withWrappedLines(text, run))
		}
	}
	return found
}

func hidesSecret(run string, hasSecret func(decoded string) bool) bool {
	const shortestText = 8
	// The encoded part may begin anywhere in the run, as it does in a URL's path.
	for skipped := range 4 {
		decoded := decodeBase64(run[skipped:])
		if strings.Contains(decoded, gzipMagic) {
			return true
		}
		for readable := range runsOf(decoded, shortestText, isText) {
			if hasSecret(decoded[readable.from:readable.to]) {
				return true
			}
		}
	}
	return false
}

// withWrappedLines extends a run over the lines that continue it, since the base64 program wraps its output.
func withWrappedLines(text string, run span) span {
	const narrowestWrap = 60
	for width := run.to - run.from; width >= narrowestWrap && strings.HasPrefix(text[run.to:], "\n"); {
		line, _, _ := strings.Cut(text[run.to+1:], "\n")
		data := strings.TrimSpace(line[logPrefixLength(line):])
		if !isAll(strings.TrimRight(data, "="), isBase64) {
			break
		}
		run.to, width = run.to+1+len(line), len(data)
	}
	for run.to < len(text) && text[run.to] == '=' {
		run.to++
	}
	return run
}

// decodeBase64 takes both alphabets, and returns as much as can be decoded.
func decodeBase64(run string) string {
	decoded, _ := base64.RawStdEncoding.DecodeString(strings.ReplaceAll(strings.ReplaceAll(run, "-", "+"), "_", "/"))
	return string(decoded)
}

// unpack undoes one encoding of a whole value: gzip, or the base64 of a text or of gzip.
func unpack(value string) (content string, packed bool) {
	if strings.HasPrefix(value, gzipMagic) {
		const limit = 16 << 20
		var inflated bytes.Buffer
		if reader, err := gzip.NewReader(strings.NewReader(value)); err == nil {
			// What comes before a fault in the stream is worth learning too.
			_, _ = io.Copy(&inflated, io.LimitReader(reader, limit))
		}
		return inflated.String(), inflated.Len() > 0
	}
	run := strings.TrimRight(strings.ReplaceAll(strings.TrimSpace(value), "\n", ""), "=")
	if len(run) < shortestSkeleton || !isAll(run, isBase64) {
		return "", false
	}
	content = decodeBase64(run)
	return content, strings.HasPrefix(content, gzipMagic) || isAll(content, isText)
}

// runsOf yields the longest stretches of a text in which every byte is of one kind.
func runsOf(text string, shortest int, belongs func(byte) bool) iter.Seq[span] {
	return func(yield func(span) bool) {
		from := 0
		for at := 0; at <= len(text); at++ {
			if at < len(text) && belongs(text[at]) {
				continue
			}
			if at-from >= shortest && !yield(span{from, at}) {
				return
			}
			from = at + 1
		}
	}
}

func isAll(text string, belongs func(byte) bool) bool {
	for i := range len(text) {
		if !belongs(text[i]) {
			return false
		}
	}
	return text != ""
}

func isBase64(b byte) bool { return isAlphanumeric(b) || b == '+' || b == '/' || b == '-' || b == '_' }

func isText(b byte) bool { return b >= ' ' && b <= '~' || b == '\n' || b == '\r' || b == '\t' }
