package link

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

// badURL never quotes the URL, nor a parser's error: in a URL that is wrong, any part may
// be a piece of the password.
func badURL(problem string) error {
	return fmt.Errorf("%s; the form is redis://[USER:PASSWORD@]HOST[:PORT][/DB], "+
		"with each character of a password but letters and digits percent-encoded, as in %%2F for /", problem)
}

func optionError(err error) error {
	switch text := err.Error(); {
	case strings.HasPrefix(text, "redis: invalid database"), strings.HasPrefix(text, "redis: invalid URL path"):
		return badURL("the URL's database is not a number from 0 up")
	case strings.HasPrefix(text, "redis: unexpected option"):
		return badURL("the URL has an unknown option")
	case strings.HasPrefix(text, "redis: empty unix"):
		return errors.New("the URL has no socket; the form is unix:///PATH[?db=N]")
	}
	return badURL("an option in the URL has a wrong value")
}

var schemes = map[string]string{"redis": "redis", "rediss": "rediss", "valkey": "redis", "valkeys": "rediss", "unix": "unix"}

func parseURL(text string) (*url.URL, url.Values, error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return nil, nil, badURL("the URL is empty")
	case strings.HasPrefix(text, "/"):
		text = "unix://" + text
	case !strings.Contains(text, "://"):
		text = "redis://" + text
	}
	u, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") {
		return nil, nil, badURL("the URL does not parse")
	}
	query, err := url.ParseQuery(u.RawQuery)
	switch u.Scheme = schemes[u.Scheme]; {
	case err != nil:
		return nil, nil, badURL("the URL's options do not parse")
	case u.Scheme == "":
		return nil, nil, badURL("the URL's scheme is not redis, rediss, valkey, valkeys or unix")
	case u.Scheme == "unix" && u.Host != "":
		return nil, nil, errors.New("a socket's path must be absolute; the form is unix:///PATH[?db=N]")
	case strings.ContainsAny(u.Host+strings.Join(query["addr"], ""), ",=@;"):
		// Such as host,password=secret, which other clients take. Errors name the host.
		return nil, nil, badURL("the URL's host is not one name or address")
	case query.Has("master_name") && query.Get("master_name") == "":
		return nil, nil, errors.New("the URL's master_name is empty")
	}
	return u, query, nil
}

// FromURL reads a URL. secure, unless it is nil, takes the place of the default TLS settings.
func FromURL(text string, secure *tls.Config) (*Source, error) {
	u, query, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	if secure != nil && u.Scheme != "rediss" {
		return nil, errors.New("TLS settings need a rediss:// or valkeys:// URL")
	}
	// In a Sentinel URL these two are the primary's, and those before the host the sentinels'.
	username, password := query.Get("username"), query.Get("password")
	query.Del("username")
	query.Del("password")
	u.RawQuery = query.Encode()

	var s *Source
	switch {
	case query.Has("master_name"):
		s, err = sentinelURL(u)
	case query.Has("addr"):
		s, err = clusterURL(*u, query)
	default:
		s, err = serverURL(u)
	}
	if err != nil {
		return nil, err
	}
	o := s.options
	if s.sentinel != nil && username+password != "" {
		o.Username, o.Password = "", ""
	}
	o.Username, o.Password = cmp.Or(username, o.Username), cmp.Or(password, o.Password)
	if secure != nil {
		given := secure.Clone()
		given.ServerName = cmp.Or(given.ServerName, o.TLSConfig.ServerName)
		given.InsecureSkipVerify = given.InsecureSkipVerify || o.TLSConfig.InsecureSkipVerify
		o.TLSConfig, s.oneTLSName = given, secure.ServerName != ""
	}
	o.Dialer = s.urlDialer()
	return s, nil
}

func serverURL(u *url.URL) (*Source, error) {
	o, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, optionError(err)
	}
	return &Source{Addr: o.Addr, options: ownOptions(o)}, nil
}

func sentinelURL(u *url.URL) (*Source, error) {
	o, err := redis.ParseFailoverURL(u.String())
	if err != nil {
		return nil, optionError(err)
	}
	if o.ReplicaOnly || o.RouteByLatency || o.RouteRandomly {
		return nil, errors.New("the URL routes to replicas, and locks live on the primary")
	}
	addr := fmt.Sprintf("%s (Sentinel, master %q)", strings.Join(o.SentinelAddrs, ", "), o.MasterName)
	return &Source{Addr: addr, sentinel: o, options: ownOptions(&redis.Options{
		Addr: addr, TLSConfig: o.TLSConfig, DialTimeout: o.DialTimeout, Protocol: o.Protocol, ClientName: o.ClientName, DB: o.DB,
		Username: o.SentinelUsername, Password: o.SentinelPassword,
	})}, nil
}

func clusterURL(u url.URL, query url.Values) (*Source, error) {
	if db := cmp.Or(query.Get("db"), strings.Trim(u.Path, "/")); db != "" && db != "0" {
		return nil, badURL("a Cluster is reached over TCP, and has only database 0")
	}
	query.Del("db")
	u.RawQuery = query.Encode()
	o, err := redis.ParseClusterURL(u.String())
	if err != nil {
		return nil, optionError(err)
	}
	return fromCluster(o), nil
}
