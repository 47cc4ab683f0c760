package dibshttp_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/browser"
)

// crowd has n goroutines of one owner start to wait for a lock at once.
func (s *service) crowd(name, owner string, n int, opts ...dibs.Option) {
	for range n {
		s.background(func(ctx context.Context) {
			_ = s.locks.Do(ctx, name, func(ctx context.Context, _ int64) error { <-ctx.Done(); return nil }, append([]dibs.Option{dibs.Owner(owner)}, opts...)...)
		})
	}
}

func pageCountsLikeWaiters(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "import", "ada")
	s.crowd("import", "worker", 8)
	s.awaitWaiting("import", 8)
	tab := s.visitAs(user, grace, "&lock=import")
	stays(t, tab, "#queue :is(h3 small, .place)", "8 1 2 3 4 5 6 7 8")
	noError(t, s.locks.Release(bg, "import", "ada"))
	stays(t, tab, "#queue :is(h3 small, .place), #history .pill", "7 1 2 3 4 5 6 7 Holding Released")

	// Whatever keys the rows have, a list has just the rows that it was last given.
	const mismatched = `import("./page/dom.js").then(({make, patch}) => {
		const list = make("ol");
		return ["aab", "aaa", "ba", "abab", "", "bb", "b"].filter((keys) => {
			patch(list, ...[...keys].map((key, i) => make("li", {"data-key": key}, key + i)));
			return list.textContent !== [...keys].map((key, i) => key + i).join("");
		}).join();
	})`
	equal(t, browser.Eval[string](tab, mismatched), "")
}

func pageForgetsWhatRedisLost(t *testing.T, user *browser.Browser) {
	// The holds are too old for the page's look at the last few seconds to have them.
	s, goTo := startInThePast(t)
	goTo(time.Hour)
	hold(t, s.locks, "backup", "ada")
	granted := s.queue("backup", "lin")
	time.Sleep(2 * time.Millisecond) // a shorter wait is none
	noError(t, s.locks.Release(bg, "backup", "ada"))
	noError(t, s.locks.Release(bg, "backup", receive(t, granted)))
	s.runJob("backup", func() error { return exitStatus(3) })
	goTo(0)
	history, jobs, top := s.visitAs(user, grace, "&view=history"), s.visitAs(user, grace, "&view=jobs"), s.visitAs(user, grace, "&view=top")
	awaitTexts(history, ".hold .who", "cron lin ada")
	awaitRows(jobs, "backup")
	awaitRows(top, "backup")

	s.redis.Do("FLUSHALL")
	stays(t, history, "#pulse, .hold, .blank p", "Live No hold is on record.")
	stays(t, jobs, "#pulse, .name, .blank h2", "Live No job is on record")
	stays(t, top, "#pulse, .name, .blank h2", "Live Nobody has had to wait")

	s.runJob("reindex", succeed)
	awaitTexts(history, ".hold .name", "reindex")
	awaitRows(jobs, "reindex")
	noError(t, s.locks.SetRetention(bg, dibs.Retention{}))
	awaitTexts(history, ".hold", "")
	history.WaitText("footer", "The history is turned off")
	top.WaitText("footer", "The history is turned off")
}

func pageSaysRedisIsFull(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "order/1", "ada")
	tab := s.visitAs(user, grace)
	awaitRows(tab, "order/1")
	s.redis.Do("CONFIG", "SET", "maxmemory", "1")
	tab.Click("#claim")
	tab.Press("order/2" + kb.Enter)
	tab.WaitText("#claim-dialog .error", "Redis is out of memory, so this was refused")
	tab.Press(kb.Escape)
	stays(t, tab, "#pulse, .name", "Live order/1")
	for _, view := range []string{"jobs", "top", "history"} {
		tab.Click("[data-view=" + view + "]")
		tab.Wait(`document.querySelector("#content .blank")`)
		awaitLive(tab)
	}
}

func pageQuestionsOddInput(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "order/9", "grace", dibs.TTL(5*time.Hour))
	hold(t, s.locks, "order/7\u200b", "bob")
	tab := s.visitAs(user, grace)
	tab.Wait(`document.querySelector(".name .invisible")?.dataset.code === "U+200B"`)
	tab.Click("#claim")
	tab.Press("  " + kb.Enter)
	tab.WaitText("#claim-dialog .error", "more than spaces")
	tab.Run(`document.querySelector("[name=lock]").value = "order/\u200b9\ufeff"`)
	tab.Press(kb.Enter)
	tab.WaitText("#claim-dialog .error", "invisible character (U+200B, U+FEFF)")
	looks(t, tab, "invisible")
	tab.Press(kb.Enter)
	tab.WaitText("#toast", "for longer, and keep it for another")
	awaitTexts(tab, "#count-held", "2")

	tab.Click("[data-action=break]")
	tab.Press(strings.Repeat(" ", 3) + kb.Enter)
	tab.WaitText("#break-dialog .error", "more than spaces")
	equal(t, s.holders("order/7\u200b"), "bob")
	tab.Press("Pasted by mistake" + kb.Enter)
	awaitTexts(tab, "#count-held", "1")
}
