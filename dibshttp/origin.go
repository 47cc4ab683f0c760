package dibshttp

import "net/http"

var sameOrigin = http.NewCrossOriginProtection()

// crossOrigin lets the allowed origins in, answering their preflight requests, and
// keeps all others from what is private.
func (h *Handler) crossOrigin(w http.ResponseWriter, r *http.Request, private bool) (answered bool, err error) {
	origin, header := r.Header.Get("Origin"), w.Header()
	header.Add("Vary", "Origin")
	if !h.origins[origin] {
		// Asked as a POST, because the check passes every GET, and ours cost Redis time.
		if sameOrigin.Check(&http.Request{Method: http.MethodPost, Host: r.Host, URL: r.URL, Header: r.Header}) == nil {
			return false, nil
		}
		// The browser hides the cause from the page, also where it is dibs.js that it will not load.
		if origin != "" && h.originLog.Allow() {
			h.log.WarnContext(r.Context(), "refused a page of an origin that is not allowed: see --allow-origin",
				"origin", clip(origin, 256), "path", clip(r.URL.Path, 256), "remote", r.RemoteAddr)
		}
		if private {
			return false, forbidden("the request comes from a page of another origin, %.200q, which is not among the allowed origins", origin)
		}
		return false, nil
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Allow-Credentials", "true")
	if r.Method != http.MethodOptions {
		return false, nil
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true, nil
}
