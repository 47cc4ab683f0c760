package dibshttp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/dibs/dibs"
	"github.com/dibs/dibs/internal/wire"
)

// refusal is an error that is the service's own, and not the library's.
type refusal struct{ wire.Problem }

func (r *refusal) Error() string { return r.Detail }

func refuse(status int, code, format string, args ...any) error {
	return &refusal{*wire.NewProblem(status, code, fmt.Sprintf(format, args...))}
}

func forbidden(format string, args ...any) error {
	return refuse(http.StatusForbidden, "forbidden", format, args...)
}

var errClosing = fmt.Errorf("%w: this instance is shutting down: ask again", dibs.ErrUnavailable)

func problemOf(err error) *wire.Problem {
	if r, ok := errors.AsType[*refusal](err); ok {
		return &r.Problem
	}
	return wire.ProblemOf(err)
}

func writeProblem(w http.ResponseWriter, err error) {
	problem := problemOf(err)
	if problem.Status == http.StatusServiceUnavailable || problem.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	body, _ := json.Marshal(problem)
	write(w, problem.Status, "application/problem+json", body)
}

func writeJSON(w http.ResponseWriter, v any) error {
	body, err := json.Marshal(v)
	if err == nil {
		write(w, http.StatusOK, "application/json", body)
	}
	return err
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a caller who has gone cannot be told
}

func (c call) answer(v any, err error) error {
	if err != nil {
		return err
	}
	return writeJSON(c.w, v)
}
