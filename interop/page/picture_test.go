package page

import (
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/interop/rig"
	"github.com/wholecall/wholecall/wholecalltest"
)

var update = flag.Bool("update", false, "rewrite docs/page.png")

// TestPicture shows a day of turns. With -update, that becomes the picture in the docs.
func TestPicture(t *testing.T) {
	browser := startBrowser(t)
	s := startSite(t)
	playDay(s)
	s.text = "I'll add the total to the invoice."
	id := s.ask("coder-large", writeFile, wholecalltest.CutStream)

	p := openTab(browser, t, s, "?turn="+id)
	p.prefer("light")
	p.counts("mark.cut", 1)
	p.counts("#upstreams a", 3)
	p.counts(".column", 49)
	p.is(`all(".column").filter((e) => e.querySelector("rect")).length > 40`, true)
	if !*update {
		return
	}
	bottom, err := chromedp.Run(p.ctx, chromedp.Evaluate[int64](`{ const e = document.getElementById("turn"); e.offsetTop + e.offsetHeight }`))
	if err != nil {
		t.Fatal(err)
	}
	p.do(chromedp.EmulateViewport(1280, bottom+13))
	p.is("(scrollTo(0, 0), scrollY)", 0)
	picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(rig.Root(), "docs", "page.png"), picture, 0o644); err != nil {
		t.Fatal(err)
	}
}

// playDay makes real turns, and stores them as if they were spread over the last
// day, with one bad stretch at the gateway.
func playDay(s *site) {
	type faults = []wholecalltest.Fault
	var (
		random = rand.New(rand.NewPCG(1, 2))
		models = []string{"coder-large", "coder-large", "local-8b", "hosted-mini"}
		edit   = wholecalltest.Call{Name: "edit_file", Args: `{"path":"main.go","old":"Sum(lines)","new":"Total(lines)"}`}
		calls  = []wholecalltest.Call{writeFile, writeFile, edit, runTests}
		usual  = []faults{{wholecalltest.CutStream}, {wholecalltest.Truncated}, {wholecalltest.SnapshotDeltas}, {wholecalltest.TrailingComma}}
		lost   = faults{wholecalltest.Truncated, wholecalltest.Truncated, wholecalltest.Truncated}
		slip   = faults{wholecalltest.UnknownTool, wholecalltest.UnknownTool}
		age    time.Duration
	)
	s.stored = func(r *wholecall.Report) *wholecall.Report { return backdate(r, age) }
	for slot := 48; slot > 0; slot-- {
		badStretch := slot >= 13 && slot <= 17
		for range 3 + random.IntN(3) + int(9*math.Pow(math.Sin(float64(slot)/12+0.3), 2)) {
			age = time.Duration((float64(slot) - random.Float64()) * float64(30*time.Minute))
			model, script := models[random.IntN(len(models))], faults(nil)
			switch draw := random.IntN(100); {
			case badStretch && draw < 12:
				model, script = models[0], lost
			case badStretch && draw < 55:
				model, script = models[0], usual[0]
			case draw < 1:
				script = slip
			case draw < 10:
				script = usual[random.IntN(len(usual))]
			}
			s.ask(model, calls[random.IntN(len(calls))], script...)
		}
	}
	age = time.Minute
}

// backdate returns r as if it had begun age ago, with a model that writes at a model's pace.
func backdate(r *wholecall.Report, age time.Duration) *wholecall.Report {
	old := *r
	old.Start, old.Duration, old.Attempts = r.Start.Add(-age), 0, slices.Clone(r.Attempts)
	for i := range old.Attempts {
		a := &old.Attempts[i]
		a.Start, a.Duration = old.Start.Add(old.Duration), 600*time.Millisecond+time.Duration(a.OutputTokens)*25*time.Millisecond
		old.Duration += a.Duration
	}
	return &old
}
