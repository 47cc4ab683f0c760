package dibs_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/dibs/dibs"
)

func TestDialerGetsTLSThatChecksTheServer(t *testing.T) {
	t.Parallel()
	stranger := httptest.NewTLSServer(http.NotFoundHandler())
	defer stranger.Close()
	locks, err := dibs.Open("rediss://:secret@redis.invalid", dibs.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, stranger.Listener.Addr().String())
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = locks.Close() }()
	_, err = locks.Get(t.Context(), "a")
	if _, refused := errors.AsType[*tls.CertificateVerificationError](err); !refused {
		t.Fatalf("got %v, want the certificate refused", err)
	}
}
