package page

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

// store gives the journal n copies of a turn, each with another id.
func (s *site) store(n int, turn wholecall.Report) {
	for range n {
		s.copies++
		r := turn
		r.ID = strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprintf("%016d", s.copies))
		s.journal.Observe(&r)
		if s.copies%8192 == 0 { // before the queue is full
			s.flush()
		}
	}
	s.flush()
}

func pastTurn(model string, outcome wholecall.Outcome, fault string) wholecall.Report {
	r := wholecall.Report{Start: time.Now(), Model: model, Outcome: outcome, Attempts: []wholecall.Attempt{{Upstream: "gateway"}}}
	if fault != "" {
		r.Faults = []wholecall.Fault{{Kind: fault, Origin: wholecall.FromProvider, Attempt: 1}}
	}
	return r
}

func worstModel(t *testing.T, open opener) {
	s := startSite(t)
	add := func(model string, faulty, clean int) {
		s.store(faulty, pastTurn(model, wholecall.Retried, "truncated"))
		s.store(clean, pastTurn(model, wholecall.Clean, ""))
	}
	for n := range 16 {
		add(fmt.Sprint("model-1", n), n, 100-n)
	}
	add("model-1", 40, 60)
	add("busiest", 60, 1940)
	add("tried-once", 1, 0)
	s.store(300, pastTurn("rate-limited", wholecall.Failed, "http-error"))

	p := open(s, "")
	p.is(`text("#models tbody tr:first-child > *").trim()`, "model-1|40 of 100 turns|40%")
	p.counts("#models a", 5)
	p.click("#models button")
	p.counts("#models a", 20)
	p.shows(`#models [data-key="rate-limited"]`, "–")
	p.shows("#upstreams", "300 failed")
	p.shows("#figures", "300")

	// A link is to one name, and what is typed is any part of one.
	p.click("#models a")
	p.shows("#turn-count", "1–25 of 100 turns")
	p.click("[type=reset]")
	p.click("[name=model]")
	p.press("DEL-11" + kb.Enter)
	p.shows("#turn-count", "1–25 of 700 turns")
	p.click("#pages [rel=next]")
	p.shows("#turn-count", "26–50 of 700 turns")
	p.click("#pages [rel=next]")
	p.shows("#turn-count", "51–75 of 700 turns")
	for _, want := range []string{"26–50", "1–25"} {
		p.is(`all("#pages [rel=prev]")[0]?.search !== location.search`, true)
		p.click("#pages [rel=prev]")
		p.shows("#turn-count", want)
	}
}

func turnByID(t *testing.T, open opener) {
	s := startSite(t)
	var message string
	s.stored = func(r *wholecall.Report) *wholecall.Report {
		message = r.Message
		return backdate(r, 48*time.Hour) // outside the time range
	}
	id := s.ask("small", writeFile, wholecalltest.Truncated, wholecalltest.Truncated, wholecalltest.Truncated)
	old := pastTurn("small", wholecall.Clean, "")
	old.Start = time.Now().Add(-time.Hour)
	s.store(100_000, old)

	p := open(s, "")
	p.shows("#turn-count", "1–25 of 100,000 turns")
	p.shows(rows, "aaaaaaaaaabaaaaa")
	p.paste("#find input", fmt.Sprintf(`Error code: 502 - {"error": {"message": %q, "type": "misconfiguration"}}`, message))
	p.press(kb.Enter)
	p.shows("#turn-title", id)
	p.counts("mark.cut", 3)

	p.paste("#find input", "Turn "+strings.ToUpper(id[:12])+".")
	p.press(kb.Enter)
	p.is("location.search", "?turn="+id[:12])
	p.shows("#turn-title", id)
	p.paste("#find input", "no id is in here")
	p.press(kb.Enter)
	p.want(`all("#find input")[0].validationMessage`, "no turn id", strings.Contains)
}

func longNames(t *testing.T, open opener) {
	const cutOff = `all("main *:not(thead, thead *, svg, svg *)").filter((e) => e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1).map((e) => e.outerHTML)`
	s := startSite(t)
	long := "accounts/" + strings.Repeat("long", 30) + "/end"
	call := wholecalltest.Call{Name: strings.Repeat("tool", 16), Args: writeFile.Args}
	s.ask(long, call, wholecalltest.CutStream)
	defer s.hold(long, call)()
	p := open(s, "")
	for _, width := range []int64{1280, 340} {
		p.do(chromedp.EmulateViewport(width, 900))
		for _, place := range []string{rows, "#models", "#held"} {
			p.shows(place, long)
		}
		p.is(cutOff, "")
	}
}

func marks(t *testing.T, open opener) {
	const first = `all(".attempt:first-child mark").map((e) => getComputedStyle(e, "::after").content + e.innerText).join()`
	s := startSite(t)
	s.text = "I will run them."
	p := open(s, "")
	for fault, want := range map[wholecalltest.Fault]string{
		wholecalltest.UnknownTool:       `"◀ unknown-tool"shell_undeclared`,
		wholecalltest.IDMissing:         `"◀ id-missing"(no id)`,
		wholecalltest.CallRepeated:      `"◀ call-repeated"this call`,
		wholecalltest.EmptyObjectPrefix: `"◀ empty-object-prefix"{}`,
		wholecalltest.TokenEndsValue:    `"◀ token-ends-value""go test`,
		wholecalltest.TextLeak:          `"◀ text-leak"<tool_call>`,
		wholecalltest.CutInText:         `"◀ ends here: cut-stream"`,
	} {
		p.visit("?turn=" + s.ask("small", runTests, fault))
		p.want(first, want, strings.HasPrefix)
	}
}

func failedAndAbandoned(t *testing.T, open opener) {
	s := startSite(t)
	id := s.ask("small", runTests, wholecalltest.RateLimited)
	s.store(2, pastTurn("small", wholecall.Abandoned, ""))
	p := open(s, "?turn="+id)
	p.shows("#turn", "The provider's own error was passed on.")
	p.shows("#legend", "failed\n1")
	p.click(`#legend [href*="abandoned"]`)
	p.counts(rows, 2)
	p.is("document.forms.filters.outcome.value", "abandoned")
}
