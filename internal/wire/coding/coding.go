// Package coding undoes HTTP content codings.
package coding

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// Reader also undoes br and zstd, but their windows would cost each open stream megabytes.
var cheap = []string{"identity", "gzip", "x-gzip", "deflate"}

// maxZstdWindow is the most that RFC 9659 lets HTTP use.
const maxZstdWindow = 8 << 20

// Accept returns an Accept-Encoding value with only the codings that are cheap to undo.
func Accept(value string) string {
	offers := strings.Split(value, ",")
	kept := slices.DeleteFunc(slices.Clone(offers), func(offer string) bool {
		name, _, _ := strings.Cut(offer, ";")
		return !slices.Contains(cheap, strings.ToLower(strings.TrimSpace(name)))
	})
	switch len(kept) {
	case len(offers):
		return value
	case 0:
		return "identity"
	}
	return strings.TrimSpace(strings.Join(kept, ","))
}

// Window returns the most memory that Reader needs to undo a Content-Encoding.
func Window(encoding string) (size int) {
	for name := range strings.SplitSeq(strings.ToLower(encoding), ",") {
		switch strings.TrimSpace(name) {
		case "", "identity":
		case "br":
			size += 16 << 20
		case "zstd":
			size += maxZstdWindow
		default:
			size += 64 << 10
		}
	}
	return size
}

// Reader returns body with a Content-Encoding undone. Nothing is read before the first Read,
// which also reports an unknown coding. The result may be endless: the caller must limit it.
func Reader(encoding string, body io.Reader) io.Reader {
	for _, name := range slices.Backward(strings.Split(encoding, ",")) {
		name = strings.ToLower(strings.TrimSpace(name))
		if name != "" && name != "identity" {
			body = &decoder{name: name, source: body}
		}
	}
	return body
}

type decoder struct {
	name    string
	source  io.Reader
	decoded io.Reader
	err     error
}

func (d *decoder) Read(p []byte) (int, error) {
	if d.decoded == nil && d.err == nil {
		d.decoded, d.err = open(d.name, d.source)
	}
	if d.err != nil {
		return 0, d.err
	}
	return d.decoded.Read(p)
}

func open(name string, source io.Reader) (io.Reader, error) {
	switch name {
	case "gzip", "x-gzip":
		return gzip.NewReader(source)
	case "br":
		return brotli.NewReader(source), nil
	case "zstd": // with one decoder it starts no goroutine, and needs no Close
		return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
	case "deflate": // the standard says zlib, but some servers leave its header out
		buffered := bufio.NewReader(source)
		if head, _ := buffered.Peek(2); len(head) == 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0 {
			return zlib.NewReader(buffered)
		}
		return flate.NewReader(buffered), nil
	}
	return nil, fmt.Errorf("unknown content encoding %q", name)
}
