package page

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wholecall/wholecall/wholecalltest"
)

func keyboard(t *testing.T, open opener) {
	s := startSite(t)
	id := s.ask("small", writeFile, wholecalltest.CutStream)
	p := open(s, "")
	p.counts(rows, 1)
	p.tabTo(".skip")
	p.press(kb.Enter)
	p.tabTo("[name=tool]")
	p.press("half-typ")
	p.tabTo(rows + " a")

	s.ask("small", runTests)
	p.counts(rows, 2)
	p.is("document.activeElement.id", "turn-"+id)
	p.is(`document.forms.filters.tool.value`, "half-typ")

	p.press(kb.Enter)
	p.is("document.activeElement.id", "turn-title")
	p.counts(".attempt", 3)
	p.tabTo(".raw summary")
	p.press(kb.Enter)
	p.shows(".raw pre", "data:")
	p.press(kb.Escape)
	p.counts("#turn", 0)
	p.is("document.activeElement.id", "turn-"+id)
	p.is(`all("input, select, button, a").filter((e) => !(e.labels?.length || e.ariaLabel || e.innerText)).length`, 0)
}

// faintText lists the visible text whose contrast is below the 4.5 that WCAG AA asks for.
const faintText = `(() => {
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
	const luminance = (colour) => {
		canvas.fillStyle = colour;
		canvas.fillRect(0, 0, 1, 1);
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v <= 10 ? v / 3294.6 : ((v / 255 + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const behind = (e) => getComputedStyle(e).backgroundColor === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
	return all("body *").filter((e) => {
		if (![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) return false;
		const ratio = luminance(getComputedStyle(e).color) / luminance(behind(e));
		return Math.max(ratio, 1 / ratio) < 4.5;
	}).map((e) => e.outerHTML);
})()`

func themes(t *testing.T, open opener) {
	const isDark = `getComputedStyle(document.body).backgroundColor.match(/\d+/g).every((v) => v < 64)`
	s := startSite(t)
	s.ask("small", runTests)
	s.ask("small", runTests, wholecalltest.TrailingComma)
	s.ask("small", runTests, wholecalltest.SchemaViolation, wholecalltest.SchemaViolation)
	p := open(s, "?turn="+s.ask("small", writeFile, wholecalltest.CutStream))
	p.counts(rows, 4)
	p.counts(".attempt", 3)
	for _, scheme := range []string{"dark", "light"} {
		p.prefer(scheme)
		p.is(isDark, scheme == "dark")
		p.is(faintText, "")
	}
	p.tabTo("#theme")
	p.press("D")
	p.is(isDark, true)
	p.do(chromedp.Reload())
	p.is(isDark, true)
}

func narrowScreen(t *testing.T, open opener) {
	s := startSite(t)
	long := strings.Repeat("long", 60)
	id := s.ask(long, wholecalltest.Call{Name: long, Args: writeFile.Args}, wholecalltest.CutStream)
	p := open(s, "?turn="+id)
	p.do(chromedp.EmulateViewport(340, 700))
	p.counts(rows, 1)
	p.counts("#tools a", 1)
	p.is(`new Set(all(".attempt").map((e) => e.offsetTop)).size`, 3)
	p.is("document.documentElement.scrollWidth", 340)

	// A tap on a row's id reaches the row's link.
	p.is(`(() => {
		const id = all(".turns .id code")[0];
		id.scrollIntoView();
		const { x, y } = id.getBoundingClientRect();
		return document.elementFromPoint(x + 9, y + 5).id;
	})()`, "turn-"+id)

	// A link to a turn brings it into view, though the overview above fills the screen.
	p.visit("?range=1h&turn=" + id)
	p.counts("#overview", 1)
	p.is(`Math.abs(all("#turn")[0].getBoundingClientRect().top) < 100`, true)
}
