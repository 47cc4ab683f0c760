// Package dibshttp serves a [dibs.Client]'s locks over HTTP: a JSON API, an event
// stream, an OpenAPI document, the browser module and a web page.
//
// An application mounts it under any path, and says who each request is from:
//
//	api, err := dibshttp.New(locks, func(r *http.Request) (dibshttp.Caller, error) {
//		user, err := sessions.User(r)
//		return dibshttp.Caller{Owner: user.ID, Name: user.Name}, err
//	})
//	mux.Handle("/locks/", http.StripPrefix("/locks", api))
//	server.RegisterOnShutdown(api.Close)
//
// Requests from other sites are refused, so a cookie is enough to go by. For bearer
// tokens, pass [Tokens.Authenticate].
//
// Every hold lives in Redis, so any instance can answer any request. docs/http-api.md
// has the routes, and docs/http.md the tokens and the limits.
package dibshttp
