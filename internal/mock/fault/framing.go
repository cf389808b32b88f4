package fault

import "github.com/wholecall/wholecall/internal/mock/wire"

var chatStream = streamed(wire.Chat)

var framingFaults = []Fault{
	quirk("index-reused", "every call has index 0", 2, chatStream, wire.IndexReused),
	quirk("index-missing", "events carry no index", 1, streamed(wire.Chat, wire.Responses), wire.IndexMissing),
	quirk("index-offset", "indexes skip a number", 1, fragments, wire.IndexOffset),
	quirk("interleaved-calls", "the fragments of two calls alternate, which is legal", 2, chatStream, wire.Interleaved),
	quirk("id-unstable", "each fragment has a new call id", 1, chatStream, wire.IDUnstable),
	quirk("blank-identity", "each fragment has an empty id and name", 1, chatStream, wire.BlankIdentity),
	quirk("name-repeated", "each fragment repeats the tool's name", 1, chatStream, wire.NameRepeated),
	quirk("name-split", "the tool's name comes in two pieces", 1, chatStream, wire.NameSplit),
	quirk("name-late", "the tool's name comes after the arguments", 1, chatStream, wire.NameLate),
	quirk("args-object", "the arguments are an object instead of a string", 1, both(wire.Chat), wire.ArgsObject),
	quirk("args-in-start", "the arguments are in content_block_start", 1, streamed(wire.Anthropic), wire.ArgsInStart),
	quirk("done-only", "no argument deltas, and an empty final output", 1, streamed(wire.Responses), wire.DoneOnly),
	quirk("finish-multiple", "a finish follows each call, and one more the turn", 1, chatStream, wire.FinishMultiple),
	quirk("terminator-missing", "a finish, but no [DONE] or message_stop", 0, streamed(wire.Chat, wire.Anthropic), wire.NoTerminator),
	quirk("finish-missing", "[DONE], but no finish", 0, chatStream, wire.NoFinish),

	{Name: "finish-mismatch", Explain: "whole calls, but the finish reason of a text turn",
		Calls: 1, Lossless: true, scope: both(wire.Chat, wire.Anthropic, wire.Bedrock),
		edit: always(func(r *wire.Reply) { r.Finish = wire.Stop })},
	{Name: "id-missing", Explain: "a call has no id",
		Calls: 1, Lossless: true, scope: both(wire.Chat), edit: always(func(r *wire.Reply) { r.Last().ID = "" })},
	{Name: "id-duplicate", Explain: "two different calls have one id",
		Calls: 2, Lossless: true, scope: both(wire.Chat), edit: always(func(r *wire.Reply) { r.Last().ID = r.Calls[0].ID })},
	{Name: "call-repeated", Explain: "one call is sent twice, with the same id",
		Calls: 1, Lossless: true, scope: both(wire.Chat), edit: always(func(r *wire.Reply) { r.Calls = append(r.Calls, *r.Last()) })},
	{Name: "markup-in-name", Explain: "a chat template's token follows the tool's name",
		Calls: 1, Lossless: true, scope: both(wire.Chat), edit: always(func(r *wire.Reply) { r.Last().Name += "<|channel|>commentary" })},
	{Name: "name-missing", Explain: "a call never gets a name",
		Calls: 1, scope: both(wire.Chat), edit: always(func(r *wire.Reply) { r.Last().Name = "" })},
	{Name: "views-disagree", Explain: "the deltas and the finished item hold different arguments",
		Calls: 1, scope: streamed(wire.Responses), edit: disagree},
}

// quirk makes a lossless fault that the dialect's encoder carries out.
func quirk(name, explain string, calls int, in scope, q wire.Quirk) Fault {
	return Fault{Name: name, Explain: explain, Calls: calls, Lossless: true, scope: in,
		edit: func(_ *wire.Request, r *wire.Reply) bool {
			if (q == wire.ArgsObject || q == wire.ArgsInStart) && r.Last().FreeForm {
				return false
			}
			r.Quirk = q
			return true
		}}
}

func always(change func(*wire.Reply)) func(*wire.Request, *wire.Reply) bool {
	return func(_ *wire.Request, r *wire.Reply) bool {
		change(r)
		return true
	}
}

func disagree(req *wire.Request, r *wire.Reply) bool {
	if !sends(func(args string) string { return concatenated(args)[1] })(req, r) {
		return false
	}
	r.Quirk = wire.ViewsDisagree
	return true
}
