package dibs

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/lock"
)

// maxPrefix is in bytes.
const maxPrefix = 256

var kindEscaper = strings.NewReplacer("%", "%25", "/", "%2F")

// Record gives the name of a record's lock: Record("order", "9") is "order/9".
// No two pairs give the same name. To share locks with PHP, use [PHPName].
func Record(kind, id string) string { return kindEscaper.Replace(kind) + "/" + id }

// PHPName gives the name by which the PHP lock classes know a record, under the
// [KeyPrefix] "str_exlock_" or "str_lock_": PHPName("order", "9") is "order_9".
// It refuses an id with an underscore, whose name another pair would share,
// and a slash, which those prefixes do not take.
func PHPName(biz, id string) (string, error) {
	if err := checkLabel("biz", biz, 1, lock.MaxName); err != nil {
		return "", err
	}
	if err := checkLabel("id", id, 1, lock.MaxName); err != nil {
		return "", err
	}
	if strings.Contains(id, "_") {
		return "", invalid("id", "must not contain an underscore: %q would also be the name of another record", biz+"_"+id)
	}
	if strings.Contains(biz+id, "/") {
		return "", invalid("id", "must not contain a slash, which marks a name from Record: use the whole key %q as the name, with an empty key prefix",
			"str_exlock_"+biz+"_"+id)
	}
	return biz + "_" + id, nil
}

func checkText(field, text string, least, most int) error {
	switch {
	case len(text) < least:
		return invalid(field, "must not be empty")
	case len(text) > most:
		return invalid(field, "must be at most %d bytes, got %d", most, len(text))
	case !utf8.ValidString(text):
		return invalid(field, "must be valid UTF-8")
	}
	return nil
}

// checkLabel is for text that identifies something, and so has to be one line.
func checkLabel(field, text string, least, most int) error {
	if err := checkText(field, text, least, most); err != nil {
		return err
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return invalid(field, "must not contain control characters, got %q", text)
	}
	return nil
}

func checkOwner(owner string) error { return checkLabel("owner", owner, 1, lock.MaxOwner) }

func (c *Client) checkName(name string) error {
	if err := checkLabel("name", name, 1, lock.MaxName); err != nil {
		return err
	}
	prefix := c.cfg.store.KeyPrefix
	if rest, ok := strings.CutPrefix(c.reserved, prefix); ok && strings.HasPrefix(name, rest) {
		return invalid("name", "must not lie under %q, where dibs keeps its own keys", c.reserved)
	}
	// A lock that PHP does not look at would exclude nobody, and nothing would show it.
	if slash := strings.IndexByte(name, '/'); slash >= 0 && (prefix == "str_exlock_" || prefix == "str_lock_") {
		return invalid("name", "must not contain \"/\" under the key prefix %q: PHP knows this record as %q (PHPName in Go)",
			prefix, name[:slash]+"_"+name[slash+1:])
	}
	if prefix != "" && (strings.HasPrefix(name, "str_exlock_") || strings.HasPrefix(name, "str_lock_")) {
		return invalid("name", "is a key of the PHP lock classes, which would not see it under the key prefix %q: use the empty one, or dibs serve --php", prefix)
	}
	return nil
}

// distinct checks the names, and gives each once, in order.
func (c *Client) distinct(names []string) ([]string, error) {
	if len(names) == 0 || len(names) > lock.MaxNames {
		return nil, invalid("names", "must be from 1 to %d, got %d", lock.MaxNames, len(names))
	}
	all := make([]string, 0, len(names))
	seen := map[string]bool{}
	for _, name := range names {
		if err := c.checkName(name); err != nil {
			return nil, err
		}
		if !seen[name] {
			seen[name] = true
			all = append(all, name)
		}
	}
	return all, nil
}
