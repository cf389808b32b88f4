package textfile

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// aclFor returns an access list, as the kernel stores it, that lets one more user read.
func aclFor(user uint32) []byte {
	const nobody = ^uint32(0)
	list, _ := binary.Append([]byte{2, 0, 0, 0}, binary.LittleEndian, []struct {
		Tag, Permissions uint16
		ID               uint32
	}{{0x01, 6, nobody}, {0x02, 4, user}, {0x04, 0, nobody}, {0x10, 4, nobody}, {0x20, 0, nobody}})
	return list
}

func aclOf(file string) []byte {
	list := make([]byte, maxAttribute)
	size, _ := unix.Getxattr(file, aclAttribute, list)
	return list[:max(size, 0)]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWriteKeepsTheAccessList(t *testing.T) {
	dir := t.TempDir()
	listed, plain := filepath.Join(dir, "listed"), filepath.Join(dir, "plain")
	must(t, os.WriteFile(listed, nil, 0o600))
	must(t, os.WriteFile(plain, nil, 0o640))
	if err := unix.Setxattr(listed, aclAttribute, aclFor(1001), 0); err != nil {
		t.Skip("this file system has no access lists:", err)
	}
	must(t, unix.Setxattr(dir, "system.posix_acl_default", aclFor(1002), 0))
	for file, want := range map[string][]byte{listed: aclFor(1001), plain: nil} {
		must(t, Write(file, []byte("new")))
		if got := aclOf(file); !bytes.Equal(got, want) {
			t.Errorf("%s has the list %x, want %x", file, got, want)
		}
	}
}

func TestWriteKeepsOwnerAndGroup(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	must(t, os.Chmod(dir, 0o777))
	must(t, os.WriteFile("file", []byte("the old text"), 0o600))
	must(t, os.Chmod("file", 0o666))
	owner, group, writers := os.Getuid(), os.Getgid(), []int{os.Getuid()}
	if owner == 0 { // only root can set up a file of another user's
		owner, group, writers = 1001, 1002, []int{1003, 0}
	}
	must(t, os.Chown("file", owner, group))

	runtime.LockOSThread() // the user that files are checked against belongs to the thread
	for _, writer := range writers {
		must(t, unix.Setfsuid(writer))
		must(t, Write("file", []byte("new")))
		var stat unix.Stat_t
		must(t, unix.Stat("file", &stat))
		data, _ := os.ReadFile("file")
		entries, _ := os.ReadDir(".")
		if int(stat.Uid) != owner || int(stat.Gid) != group || string(data) != "new" || len(entries) != 1 {
			t.Errorf("user %d left %q, owned by %d:%d, among %d entries", writer, data, stat.Uid, stat.Gid, len(entries))
		}
	}
}
