package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
)

// The failures that callers act on. Any other means that Redis gave no answer.
var (
	ErrClosed = errors.New("the client is closed")
	// ErrMisconfigured is not cured by asking again.
	ErrMisconfigured = errors.New("misconfigured")
	// ErrMoving means that the lock's Cluster slot is on its way to another node.
	ErrMoving = errors.New("the lock's slot is moving between Cluster nodes")
	// ErrUnacknowledged means that a write did not reach every replica in time.
	ErrUnacknowledged = errors.New("not confirmed by the replicas")
	// ErrSettling means that the set of replicas has just changed: ask again.
	ErrSettling = errors.New("the set of replicas has just changed")

	errNoAnswer = errors.New("no answer from Redis")
)

func misconfigured(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrMisconfigured, fmt.Errorf(format, args...))
}

func isRedirect(err error) bool {
	_, moved := redis.IsMovedError(err)
	_, ask := redis.IsAskError(err)
	return moved || ask || redis.IsTryAgainError(err) || redis.HasErrorPrefix(err, "CROSSSLOT")
}

// isAnswer reports whether Redis itself refused, so that nothing ran.
func isAnswer(err error) bool {
	var answer redis.Error
	return errors.As(err, &answer)
}

func isDialFailure(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "dial"
}

// isDenied also knows the texts that an ACL refusal has inside a script.
func isDenied(err error) bool {
	text := err.Error()
	return redis.IsPermissionError(err) || strings.Contains(text, "NOPERM") ||
		strings.Contains(text, "ACL failure") || strings.Contains(text, "The user executing the script")
}

// classify turns an error of go-redis into one that callers can act on.
func (l *Link) classify(err error) error {
	var certificate *tls.CertificateVerificationError
	switch {
	case l.ctx.Err() != nil:
		return ErrClosed
	case errors.Is(err, ErrMisconfigured):
		return err
	case redis.IsAuthError(err), isDenied(err), errors.As(err, &certificate),
		errors.Is(err, redis.ErrClosed) && l.cluster == nil,
		redis.HasErrorPrefix(err, "AUTH"), redis.HasErrorPrefix(err, "DB index"):
		return misconfigured("%w", err)
	case isRedirect(err) && l.cluster == nil:
		return misconfigured("this server is a Cluster node, so use a Cluster client: %w", err)
	case isRedirect(err):
		return fmt.Errorf("%w: %w", ErrMoving, err)
	case errors.Is(err, context.DeadlineExceeded):
		// The deadline is the link's own. It must not pass for the caller's.
		return fmt.Errorf("%w: %s", errNoAnswer, err.Error())
	}
	return err
}

// Explain classifies an error that a request met inside the script.
func (l *Link) Explain(text string) error { return l.classify(errors.New(text)) }

// worthResending reports whether the same request may soon fare better.
func (l *Link) worthResending(r *Request) bool {
	switch err := r.Err; {
	case errors.Is(err, ErrClosed), errors.Is(err, ErrMisconfigured):
		return false
	case isDialFailure(err):
		// go-redis has dialled several times. In a Cluster, another node may have the slot.
		return r.Doubt || l.routed.Load()
	case isAnswer(err):
		return errors.Is(err, ErrMoving) || isNoScript(err) || redis.IsLoadingError(err) ||
			redis.IsReadOnlyError(err) || redis.IsClusterDownError(err) || redis.IsMasterDownError(err) ||
			redis.HasErrorPrefix(err, "BUSY") || redis.HasErrorPrefix(err, "UNBLOCKED")
	}
	return true
}

func isNoScript(err error) bool { return redis.HasErrorPrefix(err, "NOSCRIPT") }
