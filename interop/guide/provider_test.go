package guide_test

import (
	"os"
	"testing"

	"github.com/wholecall/wholecall/wholecalltest"
)

// TestMain empties the environment, from which the SDKs would take keys and URLs.
func TestMain(m *testing.M) {
	os.Clearenv()
	os.Exit(m.Run())
}

// startProvider starts a provider whose model runs a command, or explains itself once it has been told no.
func startProvider(command string, faults wholecalltest.Schedule) *wholecalltest.Server {
	model := func(r *wholecalltest.Request) wholecalltest.Turn {
		if r.Continued && faults == nil {
			return wholecalltest.Turn{Text: "I may not run that."}
		}
		return wholecalltest.Turn{Calls: []wholecalltest.Call{{Name: "shell", Args: `{"command":"` + command + `"}`}}}
	}
	return (&wholecalltest.Upstream{Model: model, Faults: faults}).Start()
}
