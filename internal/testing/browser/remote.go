package browser

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"
)

// Remote is a browser other than Chromium, which takes WebDriver's commands.
type Remote struct {
	send func(command string, params map[string]any) (json.RawMessage, error)
}

// RemoteTab is a [Remote]'s one tab. It has the methods of [Tab] that the main cases need.
type RemoteTab struct {
	*Remote
	t testing.TB
}

// Tab lends the browser's tab to a test, and leaves it blank afterwards.
func (r *Remote) Tab(t testing.TB) *RemoteTab {
	tab := &RemoteTab{r, t}
	t.Cleanup(func() { tab.Go("about:blank") })
	return tab
}

func (tab *RemoteTab) must(command string, params map[string]any) json.RawMessage {
	tab.t.Helper()
	value, err := tab.send(command, params)
	if err != nil {
		tab.t.Fatalf("%s %v: %v", command, params, err)
	}
	return value
}

func body(script string) map[string]any {
	// Through eval, the script runs with the page's own globals and not in the driver's sandbox.
	return map[string]any{"script": "return window.eval(arguments[0])", "args": []string{script}}
}

// Go loads another URL.
func (tab *RemoteTab) Go(url string) {
	tab.t.Helper()
	tab.must("Navigate", map[string]any{"url": url})
}

// Reload loads the page again.
func (tab *RemoteTab) Reload() {
	tab.t.Helper()
	tab.must("Refresh", map[string]any{})
}

// Run runs JavaScript statements.
func (tab *RemoteTab) Run(script string) {
	tab.t.Helper()
	tab.must("ExecuteScript", body("{"+script+"}; true"))
}

// Text gives the value of a JavaScript expression that is a string.
func (tab *RemoteTab) Text(expression string) (text string) {
	tab.t.Helper()
	if err := json.Unmarshal(tab.must("ExecuteScript", body(expression)), &text); err != nil {
		tab.t.Fatal(err)
	}
	return text
}

// Wait waits until a JavaScript expression is truthy. Until then it may throw.
func (tab *RemoteTab) Wait(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		value, err := tab.send("ExecuteScript", body("Boolean("+expression+")"))
		if string(value) == "true" {
			return
		}
		if time.Now().After(deadline) {
			text, _ := tab.send("ExecuteScript", body(pageText))
			tab.t.Fatalf("timed out waiting for %s\nerror: %v\nthe page says: %.2000s", expression, err, text)
		}
	}
}

func (tab *RemoteTab) find(selector string) string {
	tab.t.Helper()
	tab.Wait(fmt.Sprintf("document.querySelector(%s)", Quote(selector)))
	var element map[string]string
	if err := json.Unmarshal(tab.must("FindElement", map[string]any{"using": "css selector", "value": selector}), &element); err != nil {
		tab.t.Fatal(err)
	}
	return element["element-6066-11e4-a52e-4f735466cecf"] // the standard's name for an element's id
}

// Click clicks an element with the mouse.
func (tab *RemoteTab) Click(selector string) {
	tab.t.Helper()
	tab.must("ElementClick", map[string]any{"id": tab.find(selector)})
}

// Type focuses an element and types into it.
func (tab *RemoteTab) Type(selector, text string) {
	tab.t.Helper()
	tab.must("ElementSendKeys", map[string]any{"id": tab.find(selector), "text": text})
}
