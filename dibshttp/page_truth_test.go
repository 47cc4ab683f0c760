package dibshttp_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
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

func pageKeepsABrokenMinimumApart(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	s.runJob("report", succeed, dibs.MinHold(time.Hour))
	tab := s.visitAs(user, grace, "&lock=report")
	tab.Click("[data-action=break]")
	tab.Press("Run it again" + kb.Enter)
	stays(t, tab, "#state .pill, .hold .pill", "Free Freed early by Grace H. Succeeded")
	looks(t, tab, "freed-early")
	tab.Click("[data-view=jobs]")
	stays(t, tab, "#jobs :is(.pill, .failure)", "Not running –")
	s.another().admin().until("/v1/jobs", "found", "1").has("jobs.0.last_failure", "<nil>").has("jobs.0.recent.#", "1")
}

func pageSaysWhatBecameOfEachRun(t *testing.T, user *browser.Browser) {
	s, goTo := startInThePast(t)
	goTo(3*time.Hour + time.Minute)
	s.runJob("report", succeed, dibs.MinHold(2*time.Hour))
	goTo(2 * time.Hour)
	s.refusedRun("report")
	s.refusedRun("report")
	s.runJob("export", succeed)
	// The clock passes this run's TTL before it renews, as if its process had been killed.
	s.crowd("killed", "cron", 1, dibs.Job(), dibs.TTL(time.Hour), dibs.MinHold(24*time.Hour))
	testbed.Eventually(t, "it runs", func() bool { return s.holders("killed") == "cron" })
	goTo(0)
	noError(t, s.locks.Skip(bg, "export", "export.sh: no such file"))
	hold(t, s.locks, "first-day", "ada", dibs.OwnerName("Ada L."))
	s.refusedRun("first-day")

	tab := s.visitAs(user, grace, "&view=jobs")
	stays(t, tab, "#jobs :is(.name, .pill)", "export Last run skipped first-day Held, but not by a run killed Process gone report Not running")
	tab.WaitText(row("export", ".skip"), "It could not start")
	tab.WaitText(row("export", ".skip"), "export.sh: no such file")
	tab.WaitText(row("first-day", ".skip"), "Ada L.")
	tab.WaitText(row("report", ".skip"), "Skipped 2 times")
	looksInBothLanguages(t, tab, "skipped-jobs", "#jobs")

	// The lock has been free only since the minimum hold ended.
	tab.Click(row("report", ".name"))
	tab.Wait(`/^No hold on record for 1h 0\dm Skipped 2 times cron had the lock Succeeded$/.test(` + textsOf(".gap, .hold :is(.pill, .cause)") + `)`)
	looksInBothLanguages(t, tab, "skipped-runs", ".hold")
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
	stays(t, history, ".hold, .blank p", "No hold is on record.")
	stays(t, jobs, ".name, .blank h2", "No job is on record")
	stays(t, top, ".name, .blank h2", "Nobody has had to wait")

	s.runJob("reindex", succeed)
	awaitTexts(history, ".hold .name", "reindex")
	awaitRows(jobs, "reindex")
	noError(t, s.locks.SetRetention(bg, dibs.Retention{}))
	awaitTexts(history, ".hold", "")
	history.WaitText("footer", "The history is turned off")
	top.WaitText("footer", "The history is turned off")

	// A job's record needs no history.
	s.runJob("reindex", func() error { return exitStatus(4) })
	awaitTexts(jobs, "#jobs :is(.pill, .failure small, .bar)", "Last run failed Failed with status 4")
	s.runJob("reindex", succeed)
	awaitTexts(jobs, "#jobs .pill", "Not running")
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
	stays(t, tab, ".name", "order/1")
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
