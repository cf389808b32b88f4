package fault

import "github.com/wholecall/wholecall/internal/testkit/provider"

var chatStream = streamed(provider.Chat)

var framingFaults = []Fault{
	quirk("index-reused", "every call has index 0", 2, chatStream, provider.IndexReused),
	quirk("index-missing", "events carry no index", 1, streamed(provider.Chat, provider.Responses), provider.IndexMissing),
	quirk("index-offset", "indexes skip a number", 1, fragments, provider.IndexOffset),
	quirk("interleaved-calls", "the fragments of two calls alternate, which is legal", 2, chatStream, provider.Interleaved),
	quirk("id-unstable", "each fragment has a new call id", 1, chatStream, provider.IDUnstable),
	quirk("blank-identity", "each fragment has an empty id and name", 1, chatStream, provider.BlankIdentity),
	quirk("name-repeated", "each fragment repeats the tool's name", 1, chatStream, provider.NameRepeated),
	quirk("name-split", "the tool's name comes in two pieces", 1, chatStream, provider.NameSplit),
	quirk("name-late", "the tool's name comes after the arguments", 1, chatStream, provider.NameLate),
	quirk("args-object", "the arguments are an object instead of a string", 1, both(provider.Chat), provider.ArgsObject),
	quirk("args-in-start", "the arguments are in content_block_start", 1, streamed(provider.Anthropic), provider.ArgsInStart),
	quirk("done-only", "no argument deltas, and an empty final output", 1, streamed(provider.Responses), provider.DoneOnly),
	quirk("finish-multiple", "a finish follows each call, and one more the turn", 1, chatStream, provider.FinishMultiple),
	quirk("terminator-missing", "a finish, but no [DONE] or message_stop", 0, streamed(provider.Chat, provider.Anthropic), provider.NoTerminator),
	quirk("finish-missing", "[DONE], but no finish", 0, chatStream, provider.NoFinish),

	{Name: "finish-mismatch", Explain: "whole calls, but the finish reason of a text turn",
		Calls: 1, Lossless: true, scope: both(provider.Chat, provider.Anthropic, provider.Bedrock),
		edit: always(func(r *provider.Reply) { r.Finish = provider.Stop })},
	{Name: "id-missing", Explain: "a call has no id",
		Calls: 1, Lossless: true, scope: both(provider.Chat), edit: always(func(r *provider.Reply) { r.Last().ID = "" })},
	{Name: "id-duplicate", Explain: "two different calls have one id",
		Calls: 2, Lossless: true, scope: both(provider.Chat), edit: always(func(r *provider.Reply) { r.Last().ID = r.Calls[0].ID })},
	{Name: "call-repeated", Explain: "one call is sent twice, with the same id",
		Calls: 1, Lossless: true, scope: both(provider.Chat), edit: always(func(r *provider.Reply) { r.Calls = append(r.Calls, *r.Last()) })},
	{Name: "markup-in-name", Explain: "a chat template's token follows the tool's name",
		Calls: 1, Lossless: true, scope: both(provider.Chat), edit: always(func(r *provider.Reply) { r.Last().Name += "<|channel|>commentary" })},
	{Name: "name-missing", Explain: "a call never gets a name",
		Calls: 1, scope: both(provider.Chat), edit: always(func(r *provider.Reply) { r.Last().Name = "" })},
	{Name: "views-disagree", Explain: "the deltas and the finished item hold different arguments",
		Calls: 1, scope: streamed(provider.Responses), edit: disagree},
}

// quirk makes a lossless fault that the dialect's encoder carries out.
func quirk(name, explain string, calls int, in scope, q provider.Quirk) Fault {
	return Fault{Name: name, Explain: explain, Calls: calls, Lossless: true, scope: in,
		edit: func(_ *provider.Request, r *provider.Reply) bool {
			if (q == provider.ArgsObject || q == provider.ArgsInStart) && r.Last().FreeForm {
				return false
			}
			r.Quirk = q
			return true
		}}
}

func always(change func(*provider.Reply)) func(*provider.Request, *provider.Reply) bool {
	return func(_ *provider.Request, r *provider.Reply) bool {
		change(r)
		return true
	}
}

func disagree(req *provider.Request, r *provider.Reply) bool {
	if !sends(func(args string) string { return concatenated(args)[1] })(req, r) {
		return false
	}
	r.Quirk = provider.ViewsDisagree
	return true
}
