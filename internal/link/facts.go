package link

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// Facts is what a server said of itself. It never changes.
type Facts struct {
	// At is when it was asked.
	At time.Time
	// Without INFO, only Mode, Version and IsReplica are known.
	HasInfo       bool
	Mode, Version string
	IsReplica     bool

	// peer is the address that the connection led to.
	peer string
	// ID names the process. Term rises each time it is promoted, and is 0 before.
	ID     string
	Term   int64
	Uptime time.Duration
	// Offset is the end of the replication stream.
	Offset   int64
	Replicas []Replica
	// MayHide says that there may be replicas that INFO does not list.
	MayHide bool

	// MaxMemory is 0 for no limit. It is -1, and Policy empty, where the server does not say.
	MaxMemory int64
	Policy    string
	Embedded  bool
}

// Replica is one that INFO lists.
type Replica struct {
	Addr string
	// Offset is how much it has acknowledged. It is 0 while it loads.
	Offset int64
	// Silent says that it has acknowledged nothing for seconds.
	Silent bool
	// Lag is for how many, give or take one.
	Lag int64
}

func readInfo(info string, at time.Time) *Facts {
	f := &Facts{At: at, HasInfo: true, MayHide: true, MaxMemory: -1}
	for line := range strings.Lines(info) {
		field, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch field {
		case "redis_mode", "server_mode":
			f.Mode = value
		case "redis_version":
			f.Version = value
		case "role":
			f.IsReplica = value != "master"
		case "run_id":
			f.ID = value
		case "second_repl_offset":
			f.Term = max(number(value), 0)
		case "uptime_in_seconds":
			f.Uptime = time.Duration(number(value)) * time.Second
		case "master_repl_offset":
			f.Offset = number(value)
		case "repl_backlog_active":
			f.MayHide = value != "0"
		case "maxmemory":
			f.MaxMemory = number(value)
		case "maxmemory_policy":
			f.Policy = value
		case "dibs_embedded":
			f.Embedded = true
		default:
			if strings.HasPrefix(field, "slave") && strings.Contains(value, "state=") {
				f.addReplica(value)
			}
		}
	}
	f.MayHide = f.MayHide && f.Replicas == nil && !f.Embedded
	return f
}

func (f *Facts) addReplica(line string) {
	fields := map[string]string{}
	for pair := range strings.SplitSeq(line, ",") {
		name, value, _ := strings.Cut(pair, "=")
		fields[name] = value
	}
	r := Replica{Addr: net.JoinHostPort(fields["ip"], fields["port"]), Offset: number(fields["offset"])}
	if fields["port"] == "0" && r.Offset == 0 {
		return // a tool that only listens, such as redis-cli --replica, is never promoted
	}
	if fields["type"] == "rdb-channel" {
		return // Valkey sends a full copy on a second connection of the same replica
	}
	r.Lag = number(fields["lag"])
	r.Silent = fields["state"] != "online" || r.Lag > 1
	// Behind a proxy several may have one address.
	for slices.ContainsFunc(f.Replicas, func(other Replica) bool { return other.Addr == r.Addr }) {
		r.Addr += "'"
	}
	f.Replicas = append(f.Replicas, r)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func readHandshake(reply any, at time.Time) *Facts {
	fields := Fields(reply)
	return &Facts{At: at, Mode: fields["mode"], Version: fields["version"], IsReplica: fields["role"] == "replica", MayHide: true, MaxMemory: -1}
}

// Fields reads a reply that is a map in RESP3, and a list of names and values in RESP2.
func Fields(reply any) map[string]string {
	fields := map[string]string{}
	switch reply := reply.(type) {
	case map[any]any:
		for name, value := range reply {
			fields[fmt.Sprint(name)] = fmt.Sprint(value)
		}
	case []any:
		for pair := range slices.Chunk(reply, 2) {
			fields[fmt.Sprint(pair[0])] = fmt.Sprint(pair[len(pair)-1])
		}
	}
	return fields
}

// unfit says why locks cannot live on this server, if they cannot.
func (f *Facts) unfit() error {
	var major, minor int
	n, _ := fmt.Sscanf(f.Version, "%d.%d", &major, &minor)
	switch {
	case f.Mode == "sentinel":
		return lock.Misconfigured("this is a Sentinel, so add ?master_name=NAME to the URL")
	case n == 2 && cmp.Or(major-6, minor-2) < 0:
		return lock.Misconfigured("this is Redis %s, and dibs needs 6.2 or later, or Valkey", f.Version)
	}
	return nil
}
