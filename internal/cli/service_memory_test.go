package cli

import "testing"

func TestGarbageDoesNotDoubleALargeServicesMemory(t *testing.T) {
	for inUse, want := range map[uint64]int{0: 400, 2 << 20: 400, garbageRoom: 100, 5 * garbageRoom: 20, 1 << 30: 10} {
		if got := garbagePercent(inUse); got != want {
			t.Errorf("with %d bytes in use, the garbage may be %d%% of that, want %d%%", inUse, got, want)
		}
	}
}
