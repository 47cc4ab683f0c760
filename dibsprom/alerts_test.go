package dibsprom_test

import (
	"os/exec"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestTheAlertRulesFire(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command(testbed.Need(t, "promtool"), "test", "rules", "testdata/alerts_test.yaml").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}
