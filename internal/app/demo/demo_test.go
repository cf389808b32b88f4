package demo

import (
	"strings"
	"testing"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/app/config"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/wholecalltest"
)

func run(t *testing.T, hold wholecall.Hold) *Report {
	t.Helper()
	settings := config.Default()
	settings.Journal, settings.Policy.Hold = config.JournalOff, hold
	d, err := start(t.Context(), settings)
	if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	report, err := d.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	report.Print(&text)
	for line := range strings.SplitSeq(text.String(), "\n") {
		if termtext.Width(line) > 100 {
			t.Errorf("wider than 100 columns: %s", line)
		}
	}
	return report
}

func TestOnlyTheGuardedSideIsRight(t *testing.T) {
	report := run(t, wholecall.HoldCalls)
	for _, s := range report.Scenes {
		if !s.With.Right || s.Without.Right != (s.Fault == wholecalltest.Healthy) {
			t.Errorf("%s:\nwithout %+v\nwith %+v", s.Title, s.Without, s.With)
		}
	}
	if !report.Right {
		t.Error("the report as a whole is not right")
	}
}

func TestAProxyThatGuardsNothingFails(t *testing.T) {
	report := run(t, wholecall.HoldNone)
	for _, s := range report.Scenes {
		if s.With.Right != s.Without.Right {
			t.Errorf("%s:\nwithout %+v\nwith %+v", s.Title, s.Without, s.With)
		}
	}
	if report.Right {
		t.Error("the report as a whole is right")
	}
}
