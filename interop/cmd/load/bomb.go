package main

import (
	"bytes"
	"io"
	"net/http"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// bombSize is twice the largest limit, and quick to pack.
const bombSize = 128 * mebibyte

// packers use the largest window that HTTP allows each coding, since the decoder must keep it.
var packers = map[string]func(io.Writer) io.WriteCloser{
	"gzip": func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
	"br": func(w io.Writer) io.WriteCloser {
		return brotli.NewWriterOptions(w, brotli.WriterOptions{Quality: 1, LGWin: 24})
	},
	"zstd": func(w io.Writer) io.WriteCloser {
		packer, _ := zstd.NewWriter(w, zstd.WithWindowSize(8*mebibyte)) // fails only for a bad option
		return packer
	},
}

// bomb returns a small body that unpacks to start and bombSize letters.
func bomb(coding, start string) *payload {
	var packed bytes.Buffer
	w := packers[coding](&packed)
	repeat(w, start, "a", bombSize)
	w.Close()
	return fixed(packed.Bytes(), coding)
}

func replyBomb(coding string) http.HandlerFunc {
	body := bomb(coding, `data: {"id":"`)
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", eventStream)
		w.Header().Set("Content-Encoding", coding)
		body.write(w)
	}
}
