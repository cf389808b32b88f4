package version

import (
	"runtime/debug"
	"testing"
)

func TestDescribe(t *testing.T) {
	for _, c := range [][3]string{{"1.2.0", "v1.1.0", "1.2.0"}, {"", "v1.1.0", "1.1.0"}, {"", "(devel)", "devel"}, {"", "", "devel"}} {
		build := &debug.BuildInfo{Main: debug.Module{Version: c[1]}, Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}}}
		if got := describe(c[0], build); got.Version != c[2] || got.Commit != "abc" {
			t.Errorf("%q: got %+v", c, got)
		}
	}
}
