package responses

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/core"
)

func TestCarriedIDs(t *testing.T) {
	const call = "call_Zq3vB8nM1xK7pL0sT5wY9aCd"
	plain := regexp.MustCompile(`^[\w-]+$`)
	for _, c := range []struct {
		callID, replyID string
		most            int
	}{
		{call, "resp_" + strings.Repeat("0a", 24), 64},
		{call, "resp_" + strings.Repeat("f0", 25), 64},
		{call, "resp_" + strings.Repeat("9b", 26), 64},
		{call, "resp_" + strings.Repeat("9b", 25) + "c", 200},
		{call, "resp_" + strings.Repeat("9B", 25), 200},
		{"c", "r", 20},
		{"", "resp_1", 30},
		{"a" + longMark + "b", "resp_" + strings.Repeat("bGl0+/==", 40), 500},
	} {
		want := carried{c.callID, c.replyID, checkOf("shown")}
		id := want.String()
		if got, ok := parseCarried(id); !ok || got != want || len(id) > c.most || !plain.MatchString(id) {
			t.Errorf("%+v is spelled %s, and read as %+v", want, id, got)
		}
	}
	for _, id := range []string{"", call, "W-full", "x" + longMark, "W-" + strings.Repeat("a", 80)} {
		if got, ok := parseCarried(id); ok {
			t.Errorf("%q is read as %+v", id, got)
		}
	}
}

// Clients have stored these.
func TestCarriedSpellingIsStable(t *testing.T) {
	got := carried{"call_Zq3vB8nM1xK7pL0sT5wY9aCd", "resp_" + strings.Repeat("00", 24), checkOf("resp_1")}.String()
	if want := "W-eou" + strings.Repeat("A", 32) + "Zq3vB8nM1xK7pL0sT5wY9aCd"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRestore(t *testing.T) {
	const (
		user      = `{"role":"user","content":"Go."}`
		stored    = `{"type":"reasoning","id":"rs_1","summary":[]}`
		encrypted = `{"type":"reasoning","id":"rs_1","encrypted_content":"x"}`
		said      = `{"role":"assistant","content":"So.","id":"msg_1"}`
		acted     = `{"type":"item_reference","id":"mcp_1"}`
		call      = `{"type":"function_call","call_id":"ID","id":"fc_2"}`
		result    = `{"type":"function_call_output","call_id":"ID"}`
		approval  = `{"type":"mcp_approval_response","approval_request_id":"ID"}`
		cut       = `{"type":"reasoning","summary":[{"text":"Hm. ` + core.InterruptedLine + `"}]}`
		quoted    = `{"role":"user","content":"` + core.InterruptedLine + `"}`
	)
	bare := strings.NewReplacer(`,"id":"msg_1"`, "", `,"id":"fc_2"`, "").Replace
	refer := func(ids ...string) string { return `{"id":"` + strings.Join(ids, `"},{"id":"`) + `"}` }
	request := func(previous string, items ...string) string {
		return fmt.Sprintf(`{"previous_response_id":%q,"input":[%s]}`, previous, strings.Join(items, ","))
	}
	for name, c := range map[string]struct{ given, want string }{
		"by id":                 {request("shown", result), request("written", result)},
		"an approval":           {request("shown", approval), request("written", approval)},
		"after a later reply":   {request("later", result), request("later", result)},
		"stored reasoning":      {request("", stored, user, stored, said, call, result), request("", stored, user, bare(said), bare(call), result)},
		"encrypted reasoning":   {request("", encrypted, said, call, result), request("", encrypted, said, call, result)},
		"references":            {request("", refer("rs_1", "msg_1", "rs_2", "fc_2"), result), request("", refer("rs_2", "fc_2"), result)},
		"the server acted":      {request("", stored, acted, call, result), request("", stored, acted, call, result)},
		"interrupted reasoning": {request("", user, cut, encrypted, said), request("", user, encrypted, said)},
		"no mark":               {request("", user, stored, said), ""},
		"a mark in text":        {request("", quoted), ""},
	} {
		given := strings.ReplaceAll(c.given, "ID", carried{"call", "written", checkOf("shown")}.String())
		if got, want := string(Dialect{}.Restore([]byte(given))), strings.ReplaceAll(c.want, "ID", "call"); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
	}
}
