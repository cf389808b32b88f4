package fault

import (
	"slices"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

var turnFaults = []Fault{
	{Name: "copies-despite-serial", Explain: "a call comes twice, under two ids",
		Calls: 1, Needs: "parallel calls off", Lossless: true, scope: both(provider.Chat, provider.Responses, provider.Anthropic), edit: copyCall},
	{Name: "empty-turn", Explain: "a clean finish, with neither text nor call",
		Calls: 1, scope: notClaude,
		edit: always(func(r *provider.Reply) { r.Text, r.Calls, r.Finish = "", nil, provider.Stop })},
	{Name: "not-the-api", Explain: "HTTP 200 with a login page",
		scope: everywhere, edit: always(func(r *provider.Reply) { r.Quirk = provider.WebPage })},
	quirk("stream-for-unary", "a stream, though none was asked for", 0,
		scope{whole: []string{provider.Chat, provider.Responses, provider.Anthropic, provider.Gemini, provider.Ollama}}, provider.Streamed),
	quirk("role-empty", `later deltas have "role":""`, 0, chatStream, provider.RoleEmpty),
}

var wrongCallFaults = []Fault{
	{Name: "free-form-cut", Explain: "half the input, then [DONE] with no finish",
		Calls: 1, Needs: "a free-form tool", scope: chatStream,
		edit: freeForm(provider.NoFinish, func(pieces []string) []string { return pieces[:len(pieces)/2] })},
	{Name: "free-form-replayed", Explain: "the input comes again with the call's id and name",
		Calls: 1, Needs: "a free-form tool", scope: chatStream, edit: freeForm(provider.Restated, slices.Clone[[]string])},
	{Name: "free-form-doubled", Explain: "the last delta of the input comes twice",
		Calls: 1, Needs: "a free-form tool", scope: streamed(provider.Responses),
		edit: freeForm(provider.ViewsDisagree, func(pieces []string) []string { return append(pieces, pieces[len(pieces)-1]) })},
	{Name: "stream-restarted", Explain: "after one call the stream begins again, under other ids",
		Calls: 1, scope: fragments, edit: always(func(r *provider.Reply) { r.Quirk = provider.Restarted })},
	{Name: "argless-call-merged", Explain: "a call sends no arguments, and the next has the same index",
		Calls: 2, Needs: "a first call with {}", Lossless: true, scope: chatStream, edit: mergeArgless},
	{Name: "unknown-call-item", Explain: "a call comes as an item of a new type, and the socket drops",
		Calls: 1, scope: streamed(provider.Responses), Delivery: Delivery{Mishap: Drop, At: provider.AfterFirstCall},
		edit: always(func(r *provider.Reply) { r.Quirk = provider.UnknownItem })},
	{Name: "early-finish-dropped", Explain: "a finish after the first of two calls, and the socket drops",
		Calls: 2, scope: chatStream, Delivery: Delivery{Mishap: Drop, At: provider.AfterFirstCall},
		edit: always(func(r *provider.Reply) { r.Quirk = provider.FinishMultiple })},
}

func copyCall(req *provider.Request, r *provider.Reply) bool {
	if req.Serial {
		again := *r.Last()
		again.ID, again.ItemID = again.ID+"x", again.ItemID+"x"
		r.Calls = append(r.Calls, again)
	}
	return req.Serial
}

// freeForm makes a fault that changes the fragments of a free-form call.
func freeForm(q provider.Quirk, change func(pieces []string) []string) func(*provider.Request, *provider.Reply) bool {
	return func(_ *provider.Request, r *provider.Reply) bool {
		c := r.Last()
		if !c.FreeForm || len(c.Fragments) < 2 {
			return false
		}
		c.Fragments, r.Quirk = change(c.Fragments), q
		return true
	}
}

func mergeArgless(_ *provider.Request, r *provider.Reply) bool {
	if r.Calls[0].Args != "{}" {
		return false
	}
	r.Calls[0].Fragments, r.Quirk = nil, provider.IndexReused
	return true
}
