package socket

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"
)

func pair(t *testing.T) (near, far net.Conn) {
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	if near, err = net.Dial("tcp", plain.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if far, err = Listener(plain).Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return Wrap(near), far
}

func TestBytesArriveThoughBuffersFill(t *testing.T) {
	near, far := pair(t)
	_ = near.(*conn).SetWriteBuffer(4 << 10)
	want := bytes.Repeat([]byte("0123456789abcdefg"), 20_000)
	go func() {
		defer near.Close()
		for piece := range slices.Chunk(want[:len(want)/2], 3000) {
			_, _ = near.Write(piece)
		}
		_, _ = io.Copy(near, struct{ io.Reader }{bytes.NewReader(want[len(want)/2:])})
	}()
	var got []byte
	for buffer := make([]byte, 700); ; {
		n, err := far.Read(buffer)
		if got = append(got, buffer[:n]...); err != nil {
			if err != io.EOF || !bytes.Equal(got, want) { //nolint:errorlint // readers compare it directly
				t.Fatalf("%d of %d bytes, then %v", len(got), len(want), err)
			}
			return
		}
	}
}

func TestErrorsAreThoseOfAPlainConnection(t *testing.T) {
	near, far := pair(t)
	buffer := make([]byte, 8)
	_ = near.SetReadDeadline(time.Unix(1, 0))
	_, err := near.Read(buffer)
	if e, ok := errors.AsType[*net.OpError](err); !ok || e.Op != "read" || !e.Timeout() || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("past the deadline: %v", err)
	}

	_ = near.SetReadDeadline(time.Time{})
	_ = far.(*conn).SetLinger(0)
	far.Close()
	if n, err := near.Read(buffer); n != 0 || err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a reset gives %d bytes and %v", n, err)
	}
	if _, err := far.Write(buffer); !errors.Is(err, net.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}
