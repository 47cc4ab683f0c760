package dibs_test

import (
	"strings"
	"testing"

	"github.com/dibs/dibs"
)

func TestWhatAnEnvFileLeavesInANamespaceOrKeyPrefixIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`"dibs"`: "quotes", `'dibs'`: "quotes", `""`: "quotes", `“dibs”`: "quotes", `"dibs" # ours`: "quotes",
		"dibs ": "space", " dibs": "space", "\ufeffdibs": "invisible", "dibs\r": "control", "dibs # ours": "comment",
	} {
		for _, opt := range []dibs.ClientOption{dibs.Namespace(text), dibs.KeyPrefix(text)} {
			_, err := dibs.Open("redis://127.0.0.1", opt)
			wantError(t, err, dibs.ErrInvalid)
			equal(t, err.Error()+" names the cause", strings.Contains(err.Error(), cause), true)
		}
	}
	for _, text := range []string{"ada's shop", "shop#2", "订单"} {
		locks := got(dibs.Open("redis://127.0.0.1", dibs.Namespace(text), dibs.KeyPrefix(text))).must(t)
		equal(t, "closing", locks.Close(), nil)
	}
}
