// Package page tests the web page in Chromium, over turns that a real proxy made.
package page

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wholecall/wholecall/interop/rig"
)

const patience = 30 * time.Second

// startBrowser runs Chromium until the test ends.
func startBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(rig.Program(t, "chromium")),
		chromedp.NoInheritEnv, chromedp.Env(rig.Env(t, "TZ=UTC")...),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
		// No name resolves, so neither the page nor the browser can leave this machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium will not start as root with it
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ := chromedp.NewContext(allocator)
	t.Cleanup(func() {
		_ = chromedp.Cancel(browser) // asks it to leave; stop makes sure
		stop()
	})
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// A tab shows one site. Its test fails if the page asks another origin for
// anything, throws, or runs into the content security policy.
type tab struct {
	t    *testing.T
	ctx  context.Context
	addr string
}

func openTab(browser context.Context, t *testing.T, s *site, query string) *tab {
	t.Helper()
	p := newTab(browser, t, s.server.Listener.Addr().String())
	p.visit(query)
	return p
}

func newTab(browser context.Context, t *testing.T, addr string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	p := &tab{t: t, ctx: ctx, addr: addr}
	p.do()
	var watchers sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		watchers.Wait()
	})
	requests, messages := chromedp.Events(ctx, network.RequestWillBeSent), chromedp.Console(ctx)
	watchers.Go(func() {
		seen := 0
		for event, err := range requests {
			if err != nil {
				break
			}
			// Chromium draws some form controls from data: URLs of its own.
			u, err := url.Parse(event.Request.URL)
			if err != nil || u.Scheme != "data" && (u.Host != addr || !strings.HasPrefix(u.Path, "/_wholecall")) {
				t.Errorf("the page asked for %s", event.Request.URL)
			}
			seen++
		}
		if seen == 0 {
			t.Error("no request was seen, so none was checked")
		}
	})
	watchers.Go(func() {
		for message, err := range messages {
			if err != nil {
				break
			}
			if message.Source != "network" { // failed requests are shown in the page, and tested there
				t.Errorf("console: %v", message)
			}
		}
	})
	p.do(chromedp.EmulateViewport(1280, 900))
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) visit(query string) {
	p.t.Helper()
	p.do(chromedp.Navigate("http://" + p.addr + "/_wholecall/" + query))
}

// prelude gives expressions short names for what they often need. text is what a user can see.
const prelude = `const all = (s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility());
	const text = (s) => all(s).map((e) => e.innerText ?? e.textContent).join("|");`

// want waits until a JavaScript expression, as a string, satisfies ok.
func (p *tab) want(expression, wanted string, ok func(got, wanted string) bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		got, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("{"+prelude+"String("+expression+")}"))
		if err == nil && ok(got, wanted) {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s\n got %q (error: %v)\nwant %q", expression, got, err, wanted)
		}
	}
}

// is waits until an expression has a value.
func (p *tab) is(expression string, value any) {
	p.t.Helper()
	p.want(expression, fmt.Sprint(value), func(got, wanted string) bool { return got == wanted })
}

// shows waits until the visible elements that match selector hold text.
func (p *tab) shows(selector, text string) {
	p.t.Helper()
	p.want(fmt.Sprintf("text(%q)", selector), text, strings.Contains)
}

// counts waits until n visible elements match selector.
func (p *tab) counts(selector string, n int) {
	p.t.Helper()
	p.is(fmt.Sprintf("all(%q).length", selector), n)
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.is(fmt.Sprintf("all(%q).length > 0", selector), true)
	p.do(chromedp.Click(chromedp.CSS(selector)))
}

func (p *tab) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// paste replaces the text of a field, and leaves the focus there.
func (p *tab) paste(selector, text string) {
	p.t.Helper()
	p.is(fmt.Sprintf(`(all(%[1]q)[0].focus(), all(%[1]q)[0].select(), document.execCommand("insertText", false, %[2]q))`, selector, text), true)
}

// tabTo presses Tab until an element that matches selector has the focus.
func (p *tab) tabTo(selector string) {
	p.t.Helper()
	for range 60 {
		p.press(kb.Tab)
		if there, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector))); there {
			return
		}
	}
	p.t.Fatalf("Tab never reaches %s", selector)
}

// prefer sets the system's colour scheme.
func (p *tab) prefer(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		p.t.Fatal(err)
	}
}
