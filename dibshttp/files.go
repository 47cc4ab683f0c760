package dibshttp

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/dibs/dibs/clients/js"
	"github.com/dibs/dibs/dibshttp/internal/console"
)

const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Not mime.TypeByExtension, whose answers depend on the machine.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
	".json": "application/json",
}

// addFiles adds what is the same for everyone, and so needs no authentication.
func (h *Handler) addFiles() error {
	spec, err := json.Marshal(h.spec)
	if err != nil {
		return err
	}
	h.routes["/openapi.json"] = file(".json", spec)
	h.routes["/dibs.js"] = file(".js", []byte(js.Module))
	return fs.WalkDir(console.Files, "page", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		body, err := console.Files.ReadFile(name)
		h.routes["/"+strings.TrimPrefix(name, "page/index.html")] = file(path.Ext(name), body)
		return err
	})
}

func file(extension string, body []byte) route {
	tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(body))
	return route{http.MethodGet, func(w http.ResponseWriter, r *http.Request) error {
		header := w.Header()
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", tag)
		header.Set("Content-Security-Policy", pagePolicy)
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Content-Type", mediaTypes[extension])
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
		return nil
	}}
}
