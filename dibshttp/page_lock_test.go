package dibshttp_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/dibshttp"
	"github.com/dibs/dibs/internal/testing/browser"
	"github.com/dibs/dibs/internal/testing/testbed"
)

func pageFollowsALock(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	hold(t, s.locks, "order/9", "ada", dibs.OwnerName("Ada L."), dibs.Note("Checking the refund"))
	var owners, places []string
	for i := range 25 {
		owners, places = append(owners, fmt.Sprint("clerk-", i+1)), append(places, fmt.Sprint(i+1))
	}
	s.queue("order/9", owners...)
	tab := s.visitAs(user, grace)
	tab.Click(row("order/9", ".name"))
	awaitTexts(tab, "#queue .who", strings.Join(owners, " "))
	awaitTexts(tab, "#queue .place", strings.Join(places, " "))
	equal(t, browser.Eval[string](tab, "location.hash + ' ' + scrollY"), "#lock=order/9 0")
	looks(t, tab, "queue")

	tab.Reload()
	awaitTexts(tab, "#holders .who", "Ada L.")
	noError(t, s.locks.Release(bg, "order/9", "ada"))
	awaitTexts(tab, "#holders .who", "clerk-1")
	awaitTexts(tab, "#queue .who", strings.Join(owners[1:], " "))
	awaitTexts(tab, "#history .pill", "Holding Released")
	awaitTexts(tab, "#history .hold:has(.wait) .who", "clerk-1")
}

func pageShowsAQueuesRules(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	s.lease("gpus", "training", dibs.Limit(8), dibs.Take(4), dibs.Note("Nightly model"))
	s.lease("gpus", "notebook", dibs.Limit(8))
	refused := make(chan error, 1)
	s.background(func(ctx context.Context) {
		_, err := s.locks.Acquire(ctx, "gpus", dibs.Owner("sweep"), dibs.Limit(8), dibs.Take(4), dibs.Supersede())
		refused <- err
	})
	s.awaitWaiting("gpus", 1)
	s.crowd("gpus", "hotfix", 2, dibs.Limit(8), dibs.Take(8), dibs.Priority(10), dibs.Note("Retrain for the launch"))
	tab := s.visitAs(user, grace)
	awaitTexts(tab, row("gpus", ".badge"), "5 of 8")
	tab.Click(row("gpus", ".name"))
	awaitTexts(tab, "#state .badge, #holders .badge", "5 of 8 slots 0–3 slot 4")
	awaitTexts(tab, "#queue :is(.who, .badge)", "hotfix priority 10 takes 8 slots hotfix priority 10 takes 8 slots sweep takes 4 slots gives way to a newer one")
	looksInBothLanguages(t, tab, "rules", "#queue")

	tab.Click("[data-owner=hotfix] [data-action=cancel]")
	tab.WaitText("#cancel-dialog", "has 2 places")
	looks(t, tab, "cancel")
	tab.Press(kb.Escape)
	tab.Click("[data-owner=sweep] [data-action=cancel]")
	tab.Press("Not today" + kb.Enter)
	awaitTexts(tab, "#queue .who", "hotfix hotfix")
	busy, _ := errors.AsType[*dibs.BusyError](receive(t, refused))
	equal(t, busy.By+": "+busy.Reason, "grace: Not today")

	// The waiters leave while the dialog is open.
	tab.Click("[data-owner=hotfix] [data-action=cancel]")
	_, err := s.locks.Cancel(bg, "gpus", "hotfix", "")
	noError(t, err)
	tab.Press("Too late" + kb.Enter)
	tab.WaitText("#cancel-dialog .error", "already ended")

	s.queue("gpus", "lin")
	tab.Go(s.url + "/#lock=gpus&token=" + sign(t, dibshttp.Caller{Owner: "ada"}))
	awaitTexts(tab, "#me, #queue .who, [data-action]", "ada lin")
}

// startInThePast gives a service, and a function that sets Redis's clock to some time ago.
func startInThePast(t *testing.T) (*service, func(ago time.Duration)) {
	clock := testbed.NewClock(t)
	clock.Set(-6 * 24 * time.Hour)
	server := clock.Start()
	return serve(t, server, server.Client(), tokens.Authenticate), func(ago time.Duration) {
		clock.Set(-ago)
		testbed.Eventually(t, "the server has that time", func() bool { // Valkey reads the clock only now and then
			return (time.Since(server.Admin.Time(bg).Val()) - ago).Abs() < 5*time.Second
		})
	}
}

func pageTellsWhoShippedTwice(t *testing.T, user *browser.Browser) {
	s, goTo := startInThePast(t)
	const name = "order/9"
	goTo(5 * time.Hour)
	first := hold(t, s.locks, name, "lin", dibs.OwnerName("小林"), dibs.Note("Changing the address"), dibs.TTL(time.Hour))
	goTo(4*time.Hour + 20*time.Minute)
	noError(t, s.locks.Break(bg, name, first.Fence, "Gone home", dibs.Owner("grace"), dibs.OwnerName("Grace H.")))
	goTo(3 * time.Hour)
	hold(t, s.locks, name, "ada", dibs.OwnerName("Ada L."), dibs.Note("Shipping"), dibs.TTL(time.Minute))
	goTo(3*time.Hour - 59*time.Second)
	hold(t, s.locks, name, "alan", dibs.OwnerName("Alan T."), dibs.Note("Shipping"), dibs.Wait(dibs.Forever))
	goTo(3*time.Hour - 3*time.Minute)
	noError(t, s.locks.Release(bg, name, "alan"))
	goTo(0)

	tab := s.visitAs(user, grace)
	tab.Type("#search", name)
	tab.WaitText("#open-lock", name)
	tab.Click("#open-lock")
	tab.WaitText("#state", "Free")
	awaitTexts(tab, ".hold :is(.who, .note, .pill, .reason)",
		"Alan T. Shipping Released Ada L. Shipping Expired 小林 Changing the address Broken by Grace H. “Gone home”")
	looks(t, tab, "history")

	// A hold too short for any refresh to see it still reaches the timeline.
	hold(t, s.locks, name, "bob")
	noError(t, s.locks.Release(bg, name, "bob"))
	tab.WaitText(".hold .who", "bob")

	tab.Click("[data-view=history]")
	tab.Type("#owner", "ada")
	awaitTexts(tab, ".hold :is(.name, .pill)", "order/9 Expired")
	looks(t, tab, "all-history")
}

func pageTellsTakeOversApart(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	last := hold(t, s.locks, "order/9", "ada", dibs.Tab("first"))
	for _, owner := range []string{"ada", "sam"} {
		var err error
		last, err = s.locks.TakeOver(bg, "order/9", owner, last.Fence, "next page", dibs.Tab("second"))
		noError(t, err)
	}
	tab := s.visitAs(user, grace, "&lock=order/9")
	awaitTexts(tab, ".hold .pill.bad", "Taken over by sam")
	awaitTexts(tab, ".hold .pill.plain", "Continued by its owner")
}

func pageTellsWhyAJobDidNotRun(t *testing.T, user *browser.Browser) {
	s, goTo := startInThePast(t)
	const day, long = 24 * time.Hour, 30 * 24 * time.Hour
	for night := 5; night >= 0; night-- {
		start := time.Duration(night)*day + 7*time.Hour
		goTo(start)
		run := func(name string, outcome error) {
			work := func(context.Context, int64) error { start -= 4 * time.Minute; goTo(start); return outcome }
			_, err := s.locks.OncePer(bg, name, day, work, dibs.At(time.Now().UTC().Add(-time.Duration(night)*day)), dibs.Owner("cron"), dibs.TTL(long))
			equal(t, errors.Is(err, outcome), true)
		}
		run("reindex", nil)
		run("invoices", map[bool]error{true: exitStatus(3)}[night == 0 || night == 4])
		if night > 0 {
			run("cleanup", nil) // last night, nothing started it
		}
		if night > 1 {
			run("backup", nil)
		} else if night == 1 { // it hangs, and last night's run found it busy
			s.background(func(ctx context.Context) {
				_ = s.locks.Do(ctx, "backup", func(ctx context.Context, _ int64) error { <-ctx.Done(); return nil }, dibs.Job(), dibs.Owner("cron"), dibs.TTL(long))
			})
			testbed.Eventually(t, "the backup runs", func() bool { return s.holders("backup") == "cron" })
		} else {
			s.refusedRun("backup")
		}
		if night > 2 { // at even intervals, but with no period
			s.runJob("deploy", succeed)
		}
	}
	goTo(0)

	tab := s.visitAs(user, grace)
	tab.Click("[data-view=jobs]")
	awaitTexts(tab, "#jobs :is(.name, .pill)", "cleanup Not running invoices Last run failed backup Running deploy Not running reindex Not running")
	tab.WaitText(row("invoices", ".failure"), "Failed with status 3")
	tab.WaitText(row("invoices", ".success"), "1d 06h ago")
	tab.Wait(`/^6h 5[1-5]m ago/.test(` + textsOf(row("invoices", ".failure")) + `)`) // it began 6h 56m ago
	tab.WaitText(row("backup", ".now"), "1d 06h")
	tab.WaitText(row("backup", ".skip"), "had the lock")
	awaitTexts(tab, "tr:has(.late) .name", "cleanup backup")
	tab.WaitText(row("backup", ".late"), "Stuck? It used to take 4m")
	tab.WaitText(row("cleanup", ".late"), "Late: no run for over 1 day")
	looks(t, tab, "jobs")
	tab.Click(row("backup", ".name"))
	awaitTexts(tab, ".hold .pill", "Running Skipped Succeeded Succeeded Succeeded Succeeded")
	equal(t, strings.Contains(browser.Eval[string](tab, textsOf(".hold")), "minimum hold"), false)
	looks(t, tab, "job")
}

func pageShowsLeadersAndWaits(t *testing.T, user *browser.Browser) {
	s := startAlone(t)
	campaign := func(owner string) (resign func()) {
		term, resign := context.WithCancel(bg)
		s.background(func(ctx context.Context) {
			context.AfterFunc(ctx, resign)
			_ = s.locks.Elect(term, "scheduler", func(ctx context.Context, _ int64) error { <-ctx.Done(); return nil }, dibs.Owner(owner))
		})
		return resign
	}
	resign := campaign("node-a")
	tab := s.visitAs(user, grace, "&view=jobs")
	tab.WaitText(row("scheduler", ".now"), "node-a")
	tab.WaitText(row("scheduler", ".pill"), "Leading")
	resignToo := campaign("node-b")
	s.awaitWaiting("scheduler", 1)
	resign()
	tab.WaitText(row("scheduler", ".now"), "node-b")
	resignToo()
	tab.WaitText(row("scheduler", ".now"), "No leader")

	s.runJob("report", succeed, dibs.MinHold(time.Hour))
	tab.WaitText(row("report", ".now"), "Finished")

	hold(t, s.locks, "order/9", "ada")
	s.queue("order/9", "alan", "lin", "bob")
	tab.Click("[data-view=top]")
	awaitRows(tab, "order/9 scheduler")
	tab.WaitText(row("order/9", ".queue"), "3 waiting")
	looks(t, tab, "top")
}
