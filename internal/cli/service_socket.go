package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	osuser "os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/dibs/dibs/dibshttp"
)

const (
	socketScheme = "unix:"
	// longestSocketPath is what every system takes.
	longestSocketPath = 103
	// localOwner is who a caller on the socket acts as, unless it says.
	localOwner = "local"
)

// listenOnSocket makes a socket that only this user, or the chosen group, can open.
func (l *listenFlags) listenOnSocket(_ *app, address string) (endpoint, error) {
	path := strings.TrimPrefix(strings.TrimPrefix(address, socketScheme), "//")
	switch {
	case path == "" || len(path) > longestSocketPath:
		return endpoint{}, invalid("listen", "the path of a socket must be from 1 to %d bytes, got %d", longestSocketPath, len(path))
	case path[0] == '@':
		return endpoint{}, invalid("listen", "must name a file: an abstract socket has no permissions, so any user could open it")
	}
	err := removeDeadSocket(path)
	if err != nil {
		return endpoint{}, err
	}
	listener, err := listenPrivately(path)
	if err != nil {
		return endpoint{}, fmt.Errorf("%w (choose another address with --listen)", err)
	}
	err = shareWithGroup(path, l.socketGroup)
	if err != nil {
		_ = listener.Close()
		return endpoint{}, invalid("socket-group", "%v", err)
	}
	return endpoint{listener, socketScheme + path}, nil
}

// removeDeadSocket clears away what a service that was killed has left, and nothing else.
func removeDeadSocket(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // there is nothing, or listening names the trouble
	}
	if info.Mode().Type() != fs.ModeSocket {
		return invalid("listen", "%q exists, and is not a socket", path)
	}
	conn, err := net.Dial("unix", path)
	switch {
	case err == nil:
		return conn.Close()
	case errors.Is(err, syscall.ECONNREFUSED):
		return os.Remove(path)
	}
	return nil
}

// shareWithGroup takes the group's name, or its number.
func shareWithGroup(path, group string) error {
	if group == "" {
		return nil
	}
	id, err := strconv.Atoi(group)
	if err != nil {
		found, err := osuser.LookupGroup(group)
		if err != nil {
			return err
		}
		id, _ = strconv.Atoi(found.Gid) // a number wherever there are sockets
	}
	err = os.Lchown(path, -1, id)
	if err != nil {
		return fmt.Errorf("%w: the user that runs dibs must be a member of %q", err, group)
	}
	return os.Chmod(path, 0o660)
}

// proxyHeaders show that a request was passed on, for someone who need not have the right to open the socket.
var proxyHeaders = []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip", "Sec-Fetch-Site", "Origin"}

// signedInBySocket reports whether the socket's permissions stand in for a token.
func signedInBySocket(r *http.Request) bool {
	_, onSocket := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	passedOn := slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" })
	return onSocket && !passedOn && r.Header.Get("Authorization") == ""
}

// authenticator takes a caller on the socket for an admin, as it would one who has the secret.
func authenticator(tokens *dibshttp.Tokens) func(*http.Request) (dibshttp.Caller, error) {
	return func(r *http.Request) (dibshttp.Caller, error) {
		if !signedInBySocket(r) {
			return tokens.Authenticate(r)
		}
		owner, ownerErr := url.PathUnescape(r.Header.Get("Dibs-Owner"))
		name, nameErr := url.PathUnescape(r.Header.Get("Dibs-Owner-Name"))
		err := cmp.Or(ownerErr, nameErr)
		if err != nil {
			return dibshttp.Caller{}, fmt.Errorf("the headers Dibs-Owner and Dibs-Owner-Name must be percent-encoded: %w", err)
		}
		return dibshttp.Caller{Owner: cmp.Or(owner, localOwner), Name: name, Role: dibshttp.RoleAdmin}, nil
	}
}

// withSocketBodies reads every body on the socket as JSON. curl calls each a form, and the
// check that keeps real forms out has nothing to guard there.
func withSocketBodies(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if signedInBySocket(r) {
			r = r.Clone(r.Context())
			r.Header.Set("Content-Type", "application/json")
		}
		api.ServeHTTP(w, r)
	})
}
