package chaos

import (
	"flag"
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	BeWorker()
	// The runs mostly wait, so all go at once unless the command line says otherwise.
	must(flag.Set("test.parallel", "16"))
	testbed.Main(m)
}
