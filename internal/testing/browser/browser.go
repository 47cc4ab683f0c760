// Package browser drives Chromium, Firefox and WebKit in tests. Each call fails the test if it
// cannot do its job, and all of it ends with the test.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/dibs/dibs/internal/testing/testbed"
)

const patience = 30 * time.Second

// pageText is what a failed wait reports.
const pageText = `[document.body.innerText, document.querySelector("dibs-claim")?.shadowRoot?.firstChild.innerText].join("\n")`

var screenshots = os.Getenv("DIBS_TEST_SCREENSHOTS")

// Browser is one user's Chromium, with cookies, storage and connections of its own.
type Browser struct {
	t   testing.TB
	ctx context.Context
}

// Start starts Chromium on a new profile.
func Start(t testing.TB) *Browser {
	t.Helper()
	// The shell is the same engine without windows and toolbars, which take two thirds of a test's processor time.
	program := testbed.Need(t, "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium")
	// chromedp makes the user-data-dir, and removes it.
	opts := []chromedp.ExecAllocatorOption{chromedp.ExecPath(program), chromedp.WindowSize(1200, 800), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "enable-bfcache",
		"disable-background-networking", "disable-component-update", "disable-sync",
	} {
		opts = append(opts, chromedp.Flag(flag, true))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), opts...)
	t.Cleanup(stop)
	return &Browser{t, open(allocator, t)}
}

// User gives another user in the same process, which is cheaper than [Start]. It
// ends with t, which may be a subtest.
func (b *Browser) User(t testing.TB) *Browser {
	t.Helper()
	return &Browser{t, open(b.ctx, t, chromedp.WithNewBrowserContext())}
}

func open(parent context.Context, t testing.TB, opts ...chromedp.ContextOption) context.Context {
	t.Helper()
	ctx, cancel := chromedp.NewContext(parent, opts...)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting the browser: %v", err)
	}
	return ctx
}

// Tab is one page, in a window of its own so that it counts as visible.
type Tab struct {
	// Context is for chromedp calls that this package lacks.
	Context context.Context

	t      testing.TB
	mu     sync.Mutex
	faults []string
}

// Open loads the URL in a new tab.
func (b *Browser) Open(url string) *Tab {
	b.t.Helper()
	tab := &Tab{Context: open(b.ctx, b.t), t: b.t}
	console := chromedp.Console(tab.Context)
	go func() {
		for message, err := range console {
			// The browser logs every 4xx and 5xx, which tests bring about on purpose.
			if err == nil && message.Source != "network" && (message.Type == chromedp.ConsoleException || message.Type == chromedp.ConsoleError) {
				tab.mu.Lock()
				tab.faults = append(tab.faults, message.Text)
				tab.mu.Unlock()
			}
		}
	}()
	tab.Go(url)
	return tab
}

// Faults gives the page's uncaught exceptions, console errors and policy violations.
func (tab *Tab) Faults() []string {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return slices.Clone(tab.faults)
}

func run[T any](tab *Tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.Context, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	v, err := run(tab, action)
	if err != nil {
		tab.t.Fatalf("%s: %v; the page's faults: %q", what, err, tab.Faults())
	}
	return v
}

// Do runs chromedp actions.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	must(tab, "in the browser", chromedp.Steps(steps...))
}

// Go loads another URL.
func (tab *Tab) Go(url string) {
	tab.t.Helper()
	must(tab, "loading a page", chromedp.Navigate(url))
}

// Reload loads the page again.
func (tab *Tab) Reload() {
	tab.t.Helper()
	must(tab, "reloading", chromedp.Reload())
}

// Close closes the tab.
func (tab *Tab) Close() {
	tab.t.Helper()
	if err := chromedp.Cancel(tab.Context); err != nil {
		tab.t.Fatalf("closing the tab: %v", err)
	}
}

// Eval gives the value of a JavaScript expression, awaiting it if it is a promise.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return must(tab, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Text gives the value of a JavaScript expression that is a string.
func (tab *Tab) Text(expression string) string {
	tab.t.Helper()
	return Eval[string](tab, expression)
}

// Run runs JavaScript statements. They may lead to another page, which can overtake their answer.
func (tab *Tab) Run(script string) {
	tab.t.Helper()
	_, err := run(tab, chromedp.Evaluate[bool]("{"+script+"}; true"))
	if err != nil && !strings.Contains(err.Error(), "target navigated or closed") {
		tab.t.Fatalf("%s: %v; the page's faults: %q", script, err, tab.Faults())
	}
}

// Wait waits until a JavaScript expression is truthy. Until then it may throw.
func (tab *Tab) Wait(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		ok, err := run(tab, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if ok {
			return
		}
		if time.Now().After(deadline) {
			text, _ := run(tab, chromedp.Evaluate[string](pageText))
			tab.t.Fatalf("timed out waiting for %s\nerror: %v\nfaults: %q\nthe page says: %.2000s", expression, err, tab.Faults(), text)
		}
	}
}

// WaitText waits until the first element that the CSS selector picks shows the text.
func (tab *Tab) WaitText(selector, text string) {
	tab.t.Helper()
	tab.Wait(fmt.Sprintf("(e => e.checkVisibility() && e.innerText.includes(%s))(document.querySelector(%s))", Quote(text), Quote(selector)))
}

// Click clicks an element with the mouse, once it is visible.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	must(tab, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Type focuses an element and types into it.
func (tab *Tab) Type(selector, text string) {
	tab.t.Helper()
	must(tab, "typing into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Press sends keys, such as kb.Enter, to whatever has the focus.
func (tab *Tab) Press(keys string) {
	tab.t.Helper()
	must(tab, "pressing keys", chromedp.KeyEvent(keys))
}

// Resize sets the size of the viewport.
func (tab *Tab) Resize(width, height int64) {
	tab.t.Helper()
	scale := 1.0
	if screenshots != "" {
		scale = 2
	}
	must(tab, "resizing", chromedp.EmulateViewport(width, height, chromedp.EmulateScale(scale)))
}

// Scheme sets the preferred colour scheme: "light" or "dark".
func (tab *Tab) Scheme(scheme string) {
	tab.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(tab.Context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		tab.t.Fatalf("setting the colour scheme: %v", err)
	}
}

// Screenshot saves name.png in the directory DIBS_TEST_SCREENSHOTS, if that is set.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	if screenshots != "" {
		image := must(tab, "taking a screenshot", chromedp.CaptureScreenshot())
		if err := os.WriteFile(filepath.Join(screenshots, name+".png"), image, 0o644); err != nil {
			tab.t.Fatal(err)
		}
	}
}

// Quote gives text as a JavaScript string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
