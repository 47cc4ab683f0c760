package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const defaultRedis = "redis://127.0.0.1:6379"

// redisGiven reports whether the user chose a Redis, by flag or environment.
func (a *app) redisGiven() bool {
	return a.flags.Changed("redis")
}

// redisURL gives what the user chose, or the default. It may hold a password.
func (a *app) redisURL() string {
	if a.flags.Changed("redis") {
		return a.redis
	}
	return defaultRedis
}

// address is a Redis URL that has been understood.
type address struct {
	url                *url.URL
	username, password string // from the query
	tls                func(*tls.Config)
}

// badURL never quotes the URL, nor a parser's error: in a URL that is wrong, any
// part may be a piece of the password.
func badURL(problem string) error {
	return invalid("redis", "%s; the form is redis://[USER:PASSWORD@]HOST[:PORT][/DB], with any of /?#%%& in a password percent-encoded", problem)
}

func optionError(err error) error {
	switch text := err.Error(); {
	case strings.HasPrefix(text, "redis: invalid database"), strings.HasPrefix(text, "redis: invalid URL path"):
		return badURL("the URL's database is not a number from 0 up")
	case strings.HasPrefix(text, "redis: unexpected option"):
		return badURL("the URL has an unknown option")
	case strings.HasPrefix(text, "redis: empty unix"):
		return invalid("redis", "the URL has no socket; the form is unix:///PATH[?db=N]")
	}
	return badURL("an option in the URL has a wrong value")
}

func (a *app) parseAddress(text string) (*address, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return nil, badURL("the URL is empty")
	case strings.HasPrefix(text, "/"):
		text = "unix://" + text
	case !strings.Contains(text, "://"):
		text = "redis://" + text
	}
	u, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") {
		return nil, badURL("the URL does not parse")
	}
	query, err := url.ParseQuery(u.RawQuery)
	switch {
	case err != nil:
		return nil, badURL("the URL's options do not parse")
	case u.Scheme != "redis" && u.Scheme != "rediss" && u.Scheme != "unix":
		return nil, badURL("the URL's scheme is not redis, rediss or unix")
	case u.Scheme == "unix" && u.Host != "":
		return nil, invalid("redis", "a socket's path must be absolute; the form is unix:///PATH[?db=N]")
	case strings.ContainsAny(u.Host+strings.Join(query["addr"], ""), ",=@;"):
		// Such as host,password=secret, which other clients take. Errors name the host.
		return nil, badURL("the URL's host is not one name or address")
	case query.Has("master_name") && query.Get("master_name") == "":
		return nil, invalid("redis", "the URL's master_name is empty")
	}
	ad := &address{url: u, username: query.Get("username"), password: query.Get("password")}
	query.Del("username")
	query.Del("password")
	u.RawQuery = query.Encode()
	ad.tls, err = a.readTLSFiles(u.Scheme == "rediss")
	return ad, err
}

// readTLSFiles gives what adds the user's certificates to a configuration.
func (a *app) readTLSFiles(secure bool) (func(*tls.Config), error) {
	if !secure {
		if a.typed("tls-ca", "tls-cert", "tls-key") {
			return nil, invalid("redis", "--tls-ca, --tls-cert and --tls-key need a rediss:// URL")
		}
		return func(*tls.Config) {}, nil
	}
	var roots *x509.CertPool
	if file := a.tlsCA; file != "" {
		pem, err := os.ReadFile(file)
		if roots = x509.NewCertPool(); err == nil && !roots.AppendCertsFromPEM(pem) {
			err = fmt.Errorf("%s holds no PEM certificate", file)
		}
		if err != nil {
			return nil, invalid("tls-ca", "%v", err)
		}
	}
	var own []tls.Certificate
	cert, key := a.tlsCert, a.tlsKey
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(key, cert))
		if cert == "" {
			err = errors.New("a key needs its certificate")
		}
		if err != nil {
			return nil, invalid("tls-cert", "%v", err)
		}
		own = append(own, pair)
	}
	return func(c *tls.Config) { c.RootCAs, c.Certificates = roots, own }, nil
}

// dialTries is for each of go-redis's four attempts. Its own five make a refused
// connection take two seconds.
const dialTries = 2

// open makes the client that the URL asks for, without I/O, and says where that
// leads. It leaves out the optional handshakes, which cost a round trip each.
func (ad *address) open() (rdb redis.UniversalClient, where string, err error) {
	switch query := ad.url.Query(); {
	case query.Has("master_name"):
		return ad.openSentinel()
	case query.Has("addr"):
		return ad.openCluster()
	}
	o, err := redis.ParseURL(ad.url.String())
	if err != nil {
		return nil, "", optionError(err)
	}
	o.Username, o.Password = cmp.Or(ad.username, o.Username), cmp.Or(ad.password, o.Password)
	o.DisableIdentity, o.DialerRetries = true, cmp.Or(o.DialerRetries, dialTries)
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	ad.tls(o.TLSConfig)
	return redis.NewClient(o), o.Addr, nil
}

func (ad *address) openSentinel() (redis.UniversalClient, string, error) {
	o, err := redis.ParseFailoverURL(ad.url.String())
	if err != nil {
		return nil, "", optionError(err)
	}
	if o.ReplicaOnly || o.RouteByLatency || o.RouteRandomly {
		return nil, "", invalid("redis", "the URL routes to replicas, and locks live on the primary")
	}
	// go-redis waits for every sentinel, also one that hangs, before it uses an answer.
	o.ReadTimeout = cmp.Or(o.ReadTimeout, connectTime/2)
	o.Username, o.Password = ad.username, ad.password
	if ad.username+ad.password == "" {
		o.Username, o.Password = o.SentinelUsername, o.SentinelPassword
	}
	o.DisableIdentity, o.DialerRetries = true, cmp.Or(o.DialerRetries, dialTries)
	ad.tls(o.TLSConfig)
	where := fmt.Sprintf("%s (Sentinel, master %q)", strings.Join(o.SentinelAddrs, ", "), o.MasterName)
	return redis.NewFailoverClient(o), where, nil
}

func (ad *address) openCluster() (redis.UniversalClient, string, error) {
	u, query := *ad.url, ad.url.Query()
	if db := cmp.Or(query.Get("db"), strings.Trim(u.Path, "/")); db != "" && db != "0" {
		return nil, "", badURL("a Cluster is reached over TCP, and has only database 0")
	}
	query.Del("db")
	u.RawQuery = query.Encode()
	o, err := redis.ParseClusterURL(u.String())
	if err != nil {
		return nil, "", optionError(err)
	}
	o.Username, o.Password = cmp.Or(ad.username, o.Username), cmp.Or(ad.password, o.Password)
	o.DisableIdentity, o.DialerRetries = true, cmp.Or(o.DialerRetries, dialTries)
	o.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	ad.tls(o.TLSConfig)
	return redis.NewClusterClient(o), strings.Join(o.Addrs, ", ") + " (Cluster)", nil
}
