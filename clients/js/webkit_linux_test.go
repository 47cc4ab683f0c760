package js_test

import (
	"testing"

	"github.com/dibs/dibs/internal/testing/browser"
)

func TestDraftsInWebKit(t *testing.T) { inRemote(t, browser.WebKit(t)) }
