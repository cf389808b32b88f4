// Package version says which build of wholecall this is.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"
)

// release is set by the linker in release builds.
var release string

// Info describes the build.
type Info struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Date     string `json:"date,omitempty"` // of the commit
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Get returns the release's version or, failing that, the one that the go command recorded.
func Get() Info {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		build = new(debug.BuildInfo)
	}
	return describe(release, build)
}

func describe(release string, build *debug.BuildInfo) Info {
	info := Info{
		Version:  strings.TrimPrefix(cmp.Or(release, strings.Trim(build.Main.Version, "()"), "devel"), "v"),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			info.Commit = setting.Value
		case "vcs.time":
			info.Date = setting.Value
		}
	}
	return info
}
