package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dibs/dibs"
)

func contendForRecord(ctx context.Context, locks *dibs.Client) error {
	name, err := dibs.PHPName("audit_narrator", "9")
	if err != nil {
		return err
	}
	const release = 0
	for _, step := range []struct {
		owner string
		ttl   time.Duration
	}{
		{"A", 300 * time.Second}, {"A", 500 * time.Second}, {"2", time.Minute}, {"3", time.Minute},
		{"3", release}, {"A", release}, {"3", 900 * time.Second}, {"3", release},
	} {
		asked, outcome := fmt.Sprintf("%s releases %s", step.owner, name), "released"
		if step.ttl == release {
			err = locks.Release(ctx, name, step.owner)
		} else {
			var hold dibs.Hold
			hold, err = locks.Claim(ctx, name, step.owner, dibs.TTL(step.ttl))
			asked = fmt.Sprintf("%s claims %s for %.0f s", step.owner, name, step.ttl.Seconds())
			outcome = fmt.Sprintf("granted, fence %d, %.0f s left", hold.Fence, hold.Left.Seconds())
		}
		if busy, ok := errors.AsType[*dibs.BusyError](err); ok {
			outcome = "refused: " + describe(busy.Locks[0].Holders)
		} else if lost, ok := errors.AsType[*dibs.LostError](err); ok {
			outcome = "refused: " + describe(lost.Holders)
		} else if err != nil {
			return err
		}
		fmt.Printf("   %-38s %s\n", asked, outcome)
	}
	return nil
}

func describe(holders []dibs.Hold) string {
	if len(holders) == 0 {
		return "nobody holds it"
	}
	h := holders[0]
	return fmt.Sprintf("held by %q since %s, %.0f s left", h.Owner, h.Since.Format(time.TimeOnly), h.Left.Seconds())
}
