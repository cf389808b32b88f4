package main

import "github.com/wholecall/wholecall/wholecalltest"

// newProvider returns a mock whose first reply has its arguments cut, yet ends as if all were well.
func newProvider() *wholecalltest.Upstream {
	return &wholecalltest.Upstream{Model: model, Faults: wholecalltest.Sequence(wholecalltest.Truncated)}
}

// model cannot add: it knows the total only from the tool's result.
func model(r *wholecalltest.Request) wholecalltest.Turn {
	switch {
	case r.Answered():
		return wholecalltest.Turn{Text: "Stock total: " + r.Results[len(r.Results)-1].Text + "."}
	case len(r.Results) > 0:
		return wholecalltest.Turn{Text: "You are welcome."}
	}
	return wholecalltest.Turn{Calls: []wholecalltest.Call{
		{Name: toolName, Args: `{"items":[{"name":"bolt","count":12},{"name":"nut","count":25}]}`},
	}}
}
