package page

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/wholecall/wholecall/wholecalltest"
)

func loadedAgain(t *testing.T, open opener) {
	s := startSite(t)
	id := s.ask("small", writeFile, wholecalltest.CutStream)
	var broken atomic.Bool
	s.intercept = func(r *http.Request) {
		if broken.Load() && strings.HasSuffix(r.URL.Path, id) {
			panic(http.ErrAbortHandler)
		}
	}
	broken.Store(true)
	p := open(s, "?turn="+id)
	p.shows("#turn [role=alert]", "does not answer")
	broken.Store(false)
	p.counts(".attempt", 3)

	// A paused page waits to be asked.
	p.click("#pause")
	p.click("#close")
	broken.Store(true)
	p.click(rows + " a")
	p.shows("#turn [role=alert]", "does not answer")
	broken.Store(false)
	p.click("#again")
	p.counts(".attempt", 3)
}

func slowAnswer(t *testing.T, open opener) {
	s := startSite(t)
	var asked atomic.Int64
	s.intercept = func(r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/held") && asked.Add(1) == 1 {
			<-r.Context().Done() // it is never answered
		}
	}
	defer s.hold("small", writeFile)()
	p := open(s, "")
	p.shows("#held code", "write_file")
	p.is(`performance.now() < 25000`, true) // sooner than any other request is given up
}

func outageBanner(t *testing.T, open opener) {
	s := startSite(t)
	s.store(30, pastTurn("small", "clean", ""))
	p := open(s, "")
	p.counts(rows, 25)
	s.down.Store(true)
	p.shows("#problems", "does not answer")
	p.is(`(scrollTo(0, 1e6), scrollY > 300 && document.elementFromPoint(200, 10).closest("#problems") !== null)`, true)
}

func stalledRequest(t *testing.T, open opener) {
	s := startSite(t)
	s.unstreamed = true
	release := s.hold("small", writeFile)
	defer release()
	p := open(s, "")
	p.shows("#held", "Waiting for a reply that is not streamed")
	p.shows("#held", "small · attempt 1")
	p.shows("#held-count", "1 turn")
	release()
	p.shows("#held", "Nothing is held")
}

func rawAfterOutage(t *testing.T, open opener) {
	s := startSite(t)
	p := open(s, "?turn="+s.ask("small", writeFile, wholecalltest.CutStream))
	p.counts(".attempt", 3)
	s.down.Store(true)
	p.click(".raw summary")
	p.shows(".raw .notice", "does not answer")
	p.counts(".raw pre", 0)
	s.down.Store(false)
	p.shows(".raw pre", "data:")
	p.counts(".raw .notice", 0)
}

func prefixedRoutes(t *testing.T, open opener) {
	s := startSite(t)
	s.prefixes = []string{"/local", "hosted/"}
	p := open(s, "")
	p.shows("#empty", s.server.URL+"/local\n"+s.server.URL+"/hosted")
	p.is(`text("#empty").includes("BASE_URL")`, false)
}

func manyHeld(t *testing.T, open opener) {
	s := startSite(t)
	p := open(s, "")
	for n := 1; n <= 5; n++ {
		defer s.hold("small", writeFile)()
		p.counts("#held pre", n)
	}
	for _, width := range []int64{1280, 340} {
		p.do(chromedp.EmulateViewport(width, 900))
		p.is(`all("#held li").filter((e) => e.getBoundingClientRect().right <= innerWidth && /\b[a-z]{16}\b/.test(e.innerText)).length`, 5)
	}
}
