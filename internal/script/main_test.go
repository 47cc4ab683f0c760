package script_test

import (
	"testing"

	"github.com/dibs/dibs/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }
