package approvalui_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
)

// patience is long so that a busy machine fails no test; nothing waits it out
// when all is well.
const patience = 2 * time.Minute

var stopChromium = func() {}

func TestMain(m *testing.M) {
	m.Run()
	stopChromium()
}

func findChromium() string {
	for _, name := range []string{os.Getenv("REFUNDGATE_TEST_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// chromium is the one browser that all tests share, each with its own cookies.
var chromium = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium()), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ := chromedp.NewContext(allocator)
	stopChromium = func() { _ = chromedp.Cancel(browser); stop() }
	return browser, chromedp.Do(browser)
})

// tab is one person's window.
type tab struct {
	t   testing.TB
	ctx context.Context
	url string
}

func (d *desk) tab() *tab {
	d.t.Helper()
	if findChromium() == "" {
		storetest.Missing(d.t, "Chromium: put it on PATH, or set REFUNDGATE_TEST_CHROMIUM")
	}
	ctx, closeTab := chromedp.NewContext(must(chromium())(d.t), chromedp.WithNewBrowserContext())
	d.t.Cleanup(closeTab)
	d.Check(chromedp.Do(ctx))
	b := &tab{d.t, ctx, d.URL}
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
		return err
	}))
	return b
}

// tabOf is the window of a person who has signed in by link.
func (d *desk) tabOf(person store.Reviewer) *tab {
	d.t.Helper()
	b := d.tab()
	b.useLink(d.secret(auth.Link, person))
	return b
}

func (b *tab) useLink(secret string) {
	b.t.Helper()
	b.open(auth.LinkURL("", secret))
	b.follow("button")
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func eval[T any](b *tab, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + path))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelector(%q).matches(":not(:disabled)")`, selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// follow clicks, and waits for the page that this loads.
func (b *tab) follow(selector string) {
	b.t.Helper()
	b.leave(func() { b.click(selector) })
}

func (b *tab) leave(act func()) {
	b.t.Helper()
	must(eval[bool](b, `window.left = true`))(b.t)
	act()
	b.until(`!window.left && document.readyState === "complete"`)
}

func (b *tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// until waits for a condition, which may fail while a page loads.
func (b *tab) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		holds, err := eval[bool](b, condition)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			text, _ := eval[string](b, `document.body.innerText`)
			b.t.Fatalf("%s never held (%v) on:\n%s", condition, err, text)
		}
	}
}

// sees waits until the page visibly says each phrase.
func (b *tab) sees(phrases ...string) {
	b.t.Helper()
	for _, phrase := range phrases {
		b.until(fmt.Sprintf(`document.body.innerText.includes(%q)`, phrase))
	}
}

func (b *tab) expectPath(want string) {
	b.t.Helper()
	if got := must(eval[string](b, `location.pathname`))(b.t); got != want {
		b.t.Fatalf("the browser is on %s, want %s", got, want)
	}
}
