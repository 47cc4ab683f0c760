package dibshttp

import (
	"net/url"
	"testing"
)

func TestKeysCrossTheNetworkOnlyOverHTTPS(t *testing.T) {
	for text, want := range map[string]bool{
		"https://id.example/keys": true, "http://localhost:8080/keys": true, "http://[::1]/keys": true,
		"http://id.example/keys": false, "http://localhost.example/keys": false,
	} {
		u, _ := url.Parse(text)
		if err := checkKeysURL(u); (err == nil) != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
