package page

import (
	"fmt"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/offline/inspect"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/wholecalltest"
)

func failover(t *testing.T, open opener) {
	s := startSite(t)
	s.ask("failover-large", runTests)
	s.ask("small", runTests)
	p := open(s, "?upstream=127.0.0.1")
	p.counts(rows, 1)
	p.is(`/127.0.0.1:\d+ → spare/.test(text("#turns tbody"))`, true)
	p.shows(rows, "failover-large → spare-model")
	p.click(rows + " a")
	p.shows(".attempt:first-child", "The upstream answered with an error.")
	p.shows(".attempt:nth-last-child(2)", "model spare-model")

	// No port is split over two lines.
	p.do(chromedp.EmulateViewport(340, 700))
	p.is(`all(".whole").length >= 3 && all(".whole").every((e) => e.getClientRects().length === 1)`, true)
}

// unanswered returns a request whose history has a call without a result.
func unanswered(s *site, model string) client.Request {
	request := client.Request{Dialect: "chat", Stream: true, Model: model}
	_, earlier := s.askIn(request)
	request.Steps = []client.Step{{Reply: earlier, Say: "Go on."}}
	return request
}

func healedHistory(t *testing.T, open opener) {
	s := startSite(t)
	id, _ := s.askIn(unanswered(s, "small"))
	p := open(s, "?turn="+id)
	p.shows("#turn", "Whose fault: the client.")
	p.shows("#turn-body > .stack .fault", "in a call to write_file, mended")
	p.shows(".attempt:first-child .fault", "Client's fault: http-error")
	p.shows(".attempt:nth-child(2)", "with a cure")
}

// blindMarks lists the marks that have nothing to read before them, or that lie far down their column.
const blindMarks = `all(".attempt mark").filter((mark) => {
	const range = new Range();
	range.setStart(mark.parentNode, 0);
	range.setEndAfter(mark);
	return range.toString().slice(-40).trim().length < 8 || mark.getBoundingClientRect().bottom - mark.closest(".attempt").getBoundingClientRect().top > 700;
}).map((mark) => mark.parentNode.outerHTML)`

func contentBeforeMarks(t *testing.T, open opener) {
	s := startSite(t)
	s.text = "I will write it."
	p := open(s, "")
	for _, dialect := range inspect.Dialects() {
		for _, stream := range []bool{true, false} {
			for _, fault := range []wholecalltest.Fault{wholecalltest.CutStream, wholecalltest.CutBeforeArgs, wholecalltest.Runaway} {
				if !slices.Contains(fault.Dialects(stream), dialect) {
					continue
				}
				id, _ := s.askIn(client.Request{Dialect: dialect, Stream: stream, Model: "small", Cap: 9000}, fault)
				p.visit("?turn=" + id)
				p.is(fmt.Sprintf(`[%q, all(".attempt mark").length > 0, ...%s]`, fmt.Sprint(dialect, stream, fault), blindMarks), fmt.Sprint(dialect, stream, fault)+",true")
			}
		}
	}
}

func twoCopies(t *testing.T, open opener) {
	s := startSite(t)
	id, _ := s.askIn(client.Request{Dialect: "responses", Stream: true, Model: "small"}, wholecalltest.ViewsDisagree)
	p := open(s, "?turn="+id)
	p.shows(".attempt:first-child .call", "also gives these arguments as")
	p.is(`new Set(all(".attempt:first-child .call pre").map((e) => e.innerText)).size`, 2)
}

func filteredReply(t *testing.T, open opener) {
	s := startSite(t)
	id, reply := s.askIn(client.Request{Dialect: "gemini", Stream: true, Model: "small"}, wholecalltest.Filtered)
	s.askIn(client.Request{Dialect: "gemini", Stream: true, Model: "small"}, wholecalltest.Filtered)
	p := open(s, "")
	p.counts(rows, 2)
	p.paste("#find input", string(reply.Raw))
	p.press(kb.Enter)
	p.shows("#turn-title", id)
	p.shows("#turn .notice", "Rephrase it, or use another model.")
}

func whoIsCharged(t *testing.T, open opener) {
	s := startSite(t)
	s.ask("sound", runTests, wholecalltest.HTTPError)
	s.ask("sound", runTests, wholecalltest.RateLimited)
	request := unanswered(s, "sound")
	s.askIn(request)
	s.askIn(request)
	s.ask("local-sloppy", runTests, wholecalltest.Malformed)
	s.ask("local-sloppy", runTests)
	p := open(s, "")
	const ranking = `all(%q).map((e) => e.innerText.replace(/\s+/g, " ").trim()).join("|")`
	p.is(fmt.Sprintf(ranking, "#models tbody tr"), "local-sloppy 1 of 2 turns 50%|sound 0 of 4 turns 0%")
	p.is(fmt.Sprintf(ranking, "#upstreams tbody tr"), "local-server 1 of 2 turns 50%|gateway 1 of 4 turns 1 failed 25%")
	p.is(fmt.Sprintf(ranking, "#tools tbody tr"), "shell 1 of 3 turns 33.3%|write_file 0 of 3 turns 0%")
	p.shows("#figures .value", fmt.Sprintf("|%d|", s.wasted))
}

func exactAndPartial(t *testing.T, open opener) {
	s := startSite(t)
	s.store(3, pastTurn("gpt-4", wholecall.Retried, "truncated"))
	s.store(2, pastTurn("gpt-4", wholecall.Clean, ""))
	s.store(1, pastTurn("gpt-4o", wholecall.Retried, "truncated"))
	p := open(s, "")
	p.click(`#models [data-key="gpt-4"] a`)
	p.counts(rows, 5)
	p.click("[name=fault]")
	p.press("trunc" + kb.Enter)
	p.counts(rows, 3)
}

func nearlyAllClean(t *testing.T, open opener) {
	s := startSite(t)
	s.store(2500, pastTurn("small", wholecall.Clean, ""))
	s.store(1, pastTurn("small", wholecall.Refused, "truncated"))
	open(s, "").shows("#figures", ">99.9% clean")
}
