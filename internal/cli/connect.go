package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"syscall"

	"github.com/dibs/dibs"
)

const defaultRedis = "redis://127.0.0.1:6379"

// redisGiven reports whether the user chose a Redis, by flag or environment.
func (a *app) redisGiven() bool { return a.flags.Changed("redis") }

// redisURL gives what the user chose, or the default. It may hold a password.
func (a *app) redisURL() string {
	if a.redisGiven() {
		return a.redis
	}
	return defaultRedis
}

// open makes a client for the user's Redis, with the global flags and opts. It does no I/O,
// and the client is closed before exit.
func (a *app) open(opts ...dibs.ClientOption) (*dibs.Client, error) {
	return a.openAt(a.redisURL(), opts...)
}

func (a *app) openAt(url string, opts ...dibs.ClientOption) (*dibs.Client, error) {
	secure, err := a.tlsSettings(url)
	if err != nil {
		return nil, err
	}
	global := []dibs.ClientOption{dibs.Namespace(a.namespace), dibs.Logger(a.logger), dibs.TLS(secure)}
	if a.flags.Changed("key-prefix") {
		global = append(global, dibs.KeyPrefix(a.keyPrefix))
	}
	if a.flags.Changed("replicas") {
		global = append(global, dibs.Replicas(a.replicas))
	}
	if a.allowEviction {
		global = append(global, dibs.AllowEviction())
	}
	if a.numericOwners {
		global = append(global, dibs.NumericOwners())
	}
	locks, err := dibs.Open(url, append(global, opts...)...)
	if bad, ok := errors.AsType[*dibs.InvalidError](err); ok && bad.Field == "url" {
		return nil, invalid("redis", "%s", bad.Problem)
	} else if err != nil {
		return nil, err
	}
	a.redisAddr, a.closers = locks.Addr(), append(a.closers, locks)
	return locks, nil
}

// ask opens a client, and gives the result of one call.
func ask[T any](a *app, call func(*dibs.Client) (T, error)) (result T, err error) {
	locks, err := a.open()
	if err != nil {
		return result, err
	}
	return call(locks)
}

// withClient is [ask] for a command that prints as it goes.
func (a *app) withClient(use func(*dibs.Client) error) error {
	locks, err := a.open()
	if err != nil {
		return err
	}
	return use(locks)
}

var secureScheme = regexp.MustCompile(`(?i)^\s*(rediss|valkeys)://`)

// tlsSettings reads the user's certificates. It gives nil for a URL without TLS.
func (a *app) tlsSettings(url string) (*tls.Config, error) {
	if !secureScheme.MatchString(url) {
		if a.onCommandLine("tls-ca", "tls-cert", "tls-key") {
			return nil, invalid("redis", "--tls-ca, --tls-cert and --tls-key need a rediss:// URL")
		}
		return nil, nil
	}
	settings := &tls.Config{}
	if a.tlsCA != "" {
		pem, err := os.ReadFile(a.tlsCA)
		settings.RootCAs = x509.NewCertPool()
		if err == nil && !settings.RootCAs.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s holds no PEM certificate", a.tlsCA)
		}
		if err != nil {
			return nil, invalid("tls-ca", "%v", err)
		}
	}
	if a.tlsCert+a.tlsKey != "" {
		pair, err := tls.LoadX509KeyPair(a.tlsCert, cmp.Or(a.tlsKey, a.tlsCert))
		if a.tlsCert == "" {
			err = errors.New("a key needs its certificate")
		}
		if err != nil {
			return nil, invalid("tls-cert", "%v", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

// hint gives the likely fix for a Redis that is unavailable.
func (a *app) hint(err error) string {
	var certificate *tls.CertificateVerificationError
	switch text := err.Error(); {
	case errors.As(err, &certificate):
		return " (name a private CA with --tls-ca)"
	case strings.Contains(text, "certificate required"):
		return " (give a client certificate with --tls-cert and --tls-key)"
	case strings.Contains(text, "NOAUTH"):
		return " (Redis wants a password: redis://:PASSWORD@HOST, with the colon)"
	case strings.Contains(text, "WRONGPASS"):
		return " (check the user and password in the URL)"
	case !a.redisGiven() && errors.Is(err, syscall.ECONNREFUSED):
		return " (set --redis or DIBS_REDIS, or start a store for trials with `dibs dev`)"
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return " (a server that speaks TLS needs a rediss:// URL, and may want --tls-cert)"
	}
	return ""
}
