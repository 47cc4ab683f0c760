package link

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/dibs/dibs/internal/lock"
)

var (
	// ErrDeposed means that another server is the primary now.
	ErrDeposed = errors.New("this server is no longer the primary")
	// ErrReplica means that the connection leads to a replica.
	ErrReplica = errors.New("this server is a replica, and locks live on the primary")

	// ErrDeferred has an operation sent again at once, with its patience whole: Redis has done other work first.
	ErrDeferred = errors.New("deferred")

	errNotDialled = errors.New("cannot connect")
	errUnserved   = errors.New("no node of the Cluster serves the lock's slot")
)

// twoServersError is the [ErrDeposed] of a server that an address still leads to.
type twoServersError struct{ reached, named string }

func (e twoServersError) Error() string {
	return fmt.Sprintf("the address leads to two servers: it has reached a former primary at %s, and the sentinels name %s", e.reached, e.named)
}

// Is also matches [lock.ErrUnconfirmed]. Redis is there, so a wait goes on.
func (twoServersError) Is(target error) bool {
	return target == ErrDeposed || target == lock.ErrUnconfirmed
}

// IsAnswer reports whether Redis itself refused.
func IsAnswer(err error) bool {
	var answer redis.Error
	return errors.As(err, &answer)
}

// IsUnsupported reports whether a command is denied, renamed or missing.
func IsUnsupported(err error) bool { return IsAnswer(err) && (IsDenied(err) || isUnknown(err)) }

func isUnknown(err error) bool {
	text := strings.ToLower(err.Error())
	return strings.Contains(text, "unknown command") || strings.Contains(text, "unsupported command") ||
		strings.Contains(text, "cluster support disabled")
}

// IsDenied also knows the texts that an ACL refusal has inside a script.
func IsDenied(err error) bool {
	text := err.Error()
	return redis.IsPermissionError(err) || strings.Contains(text, "NOPERM") ||
		strings.Contains(text, "ACL failure") || strings.Contains(text, "The user executing the script")
}

func isDialFailure(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// isBadCertificate reports whether either end of a TLS connection has refused the other's certificate, or its lack of one.
func isBadCertificate(err error) bool {
	_, ours := errors.AsType[*tls.CertificateVerificationError](err)
	alert, ok := errors.AsType[*net.OpError](err) // crypto/tls has no type for an alert that it receives
	return ours || ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}

func isRedirect(err error) bool {
	_, moved := redis.IsMovedError(err)
	_, ask := redis.IsAskError(err)
	return moved || ask || redis.IsTryAgainError(err)
}

// Classify turns an error of go-redis, or of a script, into one that callers can act on.
func (l *Link) Classify(err error) error {
	switch {
	case l.ctx.Err() != nil:
		return lock.ErrClosed
	case errors.Is(err, lock.ErrMisconfigured):
		return err
	case redis.IsAuthError(err), IsDenied(err), isBadCertificate(err), redis.HasErrorPrefix(err, "AUTH"),
		redis.HasErrorPrefix(err, "DB index"), redis.HasErrorPrefix(err, "SELECT is not allowed"):
		return lock.Misconfigured("%w", err)
	case isRedirect(err):
		return fmt.Errorf("%w: %w", lock.ErrMoving, err)
	case redis.IsReadOnlyError(err):
		return ErrReplica
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		// The deadline is the link's own. It must not pass for the caller's.
		return fmt.Errorf("%w: %s", lock.ErrNoAnswer, err.Error())
	}
	return err
}
