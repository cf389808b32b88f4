package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wholecall/wholecall/wholecalltest"
)

const rows = "#turns tbody tr"

// opener opens a tab on a site's page, with a query.
type opener func(s *site, query string) *tab

func TestPage(t *testing.T) {
	browser := startBrowser(t)
	for name, test := range map[string]func(*testing.T, opener){
		"empty, then the first turn": firstTurn,
		"journal off":                journalOff,
		"errors":                     errorStates,
		"figures and rankings":       figures,
		"attempts side by side":      attempts,
		"huge arguments":             hugeArguments,
		"markup stays text":          markup,
		"filters and pages":          filtersAndPages,
		"keyboard":                   keyboard,
		"held call":                  heldCall,
		"pause":                      pause,
		"themes":                     themes,
		"worst model of twenty":      worstModel,
		"one turn of 100,000":        turnByID,
		"long names":                 longNames,
		"marks":                      marks,
		"failed and abandoned":       failedAndAbandoned,
		"a turn is loaded again":     loadedAgain,
		"one slow answer":            slowAnswer,
		"outage banner":              outageBanner,
		"stalled request":            stalledRequest,
		"failover":                   failover,
		"healed history":             healedHistory,
		"content before every mark":  contentBeforeMarks,
		"two copies":                 twoCopies,
		"filtered reply":             filteredReply,
		"who is charged":             whoIsCharged,
		"exact and partial":          exactAndPartial,
		"nearly all clean":           nearlyAllClean,
		"routes with prefixes":       prefixedRoutes,
		"raw bytes after an outage":  rawAfterOutage,
		"many held calls":            manyHeld,
		"narrow screen":              narrowScreen,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // most of the time goes to waiting for refreshes
			test(t, func(s *site, query string) *tab { return openTab(browser, t, s, query) })
		})
	}
}

func firstTurn(t *testing.T, open opener) {
	s := startSite(t)
	p := open(s, "")
	p.shows("#empty", "OPENAI_BASE_URL="+s.server.URL+"/v1")
	p.counts("#overview, #list, #off", 0)
	s.ask("small", runTests)
	p.counts(rows, 1)
	p.counts("#empty", 0)
	p.click(rows + " a")
	p.shows("#turn", "were not kept")
	p.shows("#turn .client", "shell")
}

func journalOff(t *testing.T, open opener) {
	p := open(startSiteWith(t, nil), "")
	p.shows("#off", "--journal off")
	p.shows("#held", "Nothing is held")
	p.counts("#overview, #list, #empty, #problems p", 0)
}

func errorStates(t *testing.T, open opener) {
	s := startSite(t)
	s.ask("small", runTests)
	p := open(s, "?turn=nosuchturn&range=never")
	p.shows("#turn [role=alert]", "no such turn")
	p.shows("#ranges [aria-current]", "24 hours")
	p.counts(rows, 1)

	s.down.Store(true)
	p.shows("#problems", "does not answer")
	p.counts(rows, 1)
	s.down.Store(false)
	p.counts("#problems p", 0)
}

func figures(t *testing.T, open opener) {
	s := startSite(t)
	s.ask("small", runTests)
	s.ask("small", runTests, wholecalltest.TrailingComma)
	s.ask("small", writeFile, wholecalltest.CutStream)
	s.ask("small", writeFile, wholecalltest.Truncated, wholecalltest.Truncated, wholecalltest.Truncated)
	p := open(s, "")
	p.shows("#figures .value", fmt.Sprintf("4|2|1|0|%d|", s.wasted))
	p.is(`text("#legend b")`, "1|1|1|0|0|1|0|0")
	p.is(`new Set(all(".column rect").map((e) => e.getAttribute("fill"))).size`, 4)
	p.shows("#upstreams tbody", "3 of 4 turns")
	p.is(`text("#tools a")`, "write_file|shell")

	p.click("#tools a")
	p.counts(rows, 2)
	p.is("location.search", "?tool=write_file&exact=tool")
}

func attempts(t *testing.T, open opener) {
	s := startSite(t)
	cut := s.ask("small", writeFile, wholecalltest.CutStream)
	p := open(s, "?turn="+cut)
	p.counts(".attempt", 3)
	p.is(`new Set(all(".attempt").map((e) => e.offsetTop)).size`, 1)
	p.shows(".attempt:nth-child(1)", "Provider's fault: cut-stream")
	p.is(`all("mark").map((e) => e.className + " " + !e.nextSibling)`, "cut true")
	p.is(fmt.Sprintf(`%q.startsWith(text(".attempt:nth-child(1) .call pre"))`, writeFile.Args), true)
	p.is(`text(".client .call pre")`, writeFile.Args)
	p.click(".attempt:nth-child(1) summary")
	p.shows(".raw pre", `data: {`)

	// The wrong value comes after characters of several bytes.
	wrong := wholecalltest.Call{Name: "write_file", Args: `{"content":"日本語 😀","path":12345}`}
	p.visit("?turn=" + s.ask("small", wrong))
	p.shows(".attempt:nth-child(1)", "Model's fault: schema")
	p.is(`text(".attempt:nth-child(1) mark.damage")`, "12345")

	p.visit("?turn=" + s.ask("small", writeFile, wholecalltest.Truncated, wholecalltest.Truncated, wholecalltest.Truncated))
	p.counts("mark.cut", 3)
	p.shows(".client", "wholecall:")
	p.counts(".client .call", 0)
}

func hugeArguments(t *testing.T, open opener) {
	s := startSite(t)
	huge := wholecalltest.Call{Name: "write_file", Args: `{"path":"big.txt","content":"` + strings.Repeat("語x", 100_000) + `"}`}
	p := open(s, "?turn="+s.ask("small", huge, wholecalltest.CutStream))
	p.counts("mark.cut", 1)
	p.shows(".attempt:nth-child(1) .gap", "KiB left out")
	p.shows(".client .call", "big.txt")
	p.is(`text("#turn").length < 5000`, true)
	p.click(".client summary")
	p.shows(".client .raw", "[DONE]")
	p.is(`text(".client .raw pre").length <= 65536`, true)
}

func markup(t *testing.T, open opener) {
	const (
		name    = `<img src=x onerror=ran=1>`
		model   = `<svg onload=ran=1>&amp;`
		content = `</pre><script>ran=1</script><iframe src=x></iframe>`
	)
	s := startSite(t)
	call := wholecalltest.Call{Name: name, Args: `{"html":"` + content + "\u202e" + strings.Repeat(" and more", 20) + `"}`}
	s.text = content
	id := s.ask(model, call, wholecalltest.CutStream)
	release := s.hold(model, call)
	defer release()

	p := open(s, "?turn="+id)
	p.shows(rows, model)
	p.shows(rows, name)
	p.shows("#tools", name)
	p.shows("#held", name)
	p.shows("#held", content)
	p.shows(".client blockquote", content)
	p.shows(".client .call", content+"‹U+202E›")
	p.click(".client summary")
	p.shows(".client .raw pre", "ran=1")
	p.click("#tools a")
	p.is(`document.forms.filters.tool.value`, name)
	p.counts(rows, 1)
	p.is(`typeof ran`, "undefined")
	p.is(`document.querySelectorAll("main :is(img, script, iframe, [onload])").length`, 0)
}

func filtersAndPages(t *testing.T, open opener) {
	s := startSite(t)
	oldest := s.ask("large", writeFile, wholecalltest.CutStream)
	for range 27 {
		s.ask("small", runTests)
	}
	p := open(s, "")
	p.counts(rows, 25)
	p.click("#pages [rel=next]")
	p.counts(rows, 3)
	p.is(`text("#pages a")`, "Newest|Newer")

	p.click("[name=model]")
	p.press("large" + kb.Enter)
	p.counts(rows, 1)
	p.click(rows + " a")
	p.is("location.search", "?model=large&turn="+oldest)
	p.do(chromedp.Reload())
	p.shows("#turn-title", oldest)
	p.is(`document.forms.filters.model.value`, "large")
	p.is("history.back()", "undefined")
	p.counts("#turn", 0)

	p.visit("?fault=cut-stream&outcome=refused")
	p.shows("#turns", "No turn in this time range matches")
	p.click("[type=reset]")
	p.counts(rows, 25)
	p.click(`#ranges [href*="7d"]`)
	p.is("location.search", "?range=7d")
	p.shows("#figures .value", "28|")
}

func heldCall(t *testing.T, open opener) {
	s := startSite(t)
	p := open(s, "")
	p.shows("#held", "Nothing is held")
	release := s.hold("small", writeFile)
	defer release()
	p.shows("#held-count", "1 call")
	p.shows("#held code", "write_file")
	p.is(fmt.Sprintf(`text("#held pre").length > 20 && %q.includes(text("#held pre").replace("…", ""))`, writeFile.Args), true)
	release()
	p.shows("#held", "Nothing is held")
	p.counts(rows, 1)
}

func pause(t *testing.T, open opener) {
	s := startSite(t)
	s.ask("small", runTests)
	p := open(s, "")
	p.counts(rows, 1)
	p.click("#pause")
	p.shows("#pause", "Resume")
	// Held calls are fetched twice a second, unless the page is paused.
	p.is(`(window.paused = performance.now(), true)`, true)
	p.is(`performance.now() - paused > 2500`, true)
	p.is(`performance.getEntriesByType("resource").filter((e) => e.startTime > paused).length`, 0)
	s.ask("small", runTests)
	p.click("#pause")
	p.counts(rows, 2)
}
