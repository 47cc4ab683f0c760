package dibshttp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs/dibs/dibshttp/internal/library"
)

// Role says what a [Caller] may do.
type Role string

// The roles. Each may do all that the one before it may.
const (
	// RoleUser acts only as itself, and may take over from its own other tab.
	RoleUser Role = "user"
	// RoleService may act as any owner.
	RoleService Role = "service"
	// RoleAdmin may take over from others, and break.
	RoleAdmin Role = "admin"
)

// Caller is who a request is from.
type Caller struct {
	// Owner is the id that the caller's claims are held under.
	Owner string
	// Name is how the owner is shown to people. It is optional.
	Name string
	// Role is [RoleUser] if it is empty.
	Role Role
	// Prefixes confines the caller to the names that start with one of them. Only
	// nil means every name: an empty list means none.
	Prefixes []string
	// Expires ends the caller's event streams. It is optional.
	Expires time.Time
}

func (c Caller) role() Role { return cmp.Or(c.Role, RoleUser) }

func (c Caller) check() error {
	if !slices.Contains([]Role{RoleUser, RoleService, RoleAdmin}, c.role()) {
		return fmt.Errorf("the role must be user, service or admin, got %q", c.Role)
	}
	err := cmp.Or(library.CheckLine("the owner (sub)", c.Owner, 1, library.MaxOwner), library.CheckLine("the name", c.Name, 0, library.MaxOwner))
	for _, prefix := range c.Prefixes {
		// An empty one is more likely an unset variable than a wish for every name.
		err = cmp.Or(err, library.CheckLine("a prefix", prefix, 1, library.MaxName))
	}
	return err
}

func (c Caller) sees(name string) bool {
	return c.Prefixes == nil || slices.ContainsFunc(c.Prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

// checkNames refuses a name that is outside the caller's prefixes.
func (c Caller) checkNames(names ...string) error {
	for _, name := range names {
		if !c.sees(name) {
			return c.outside(name)
		}
	}
	return nil
}

// within gives the prefixes of the names that start with this one, and that the caller sees.
func (c Caller) within(prefix string) ([]string, error) {
	if c.sees(prefix) {
		return []string{prefix}, nil
	}
	longer := slices.DeleteFunc(slices.Clone(c.Prefixes), func(p string) bool { return !strings.HasPrefix(p, prefix) })
	if len(longer) == 0 {
		return nil, c.outside(prefix)
	}
	return longer, nil
}

// narrow gives one prefix to read under. What is read must still pass [Caller.sees].
func (c Caller) narrow(prefix string) (string, error) {
	prefixes, err := c.within(prefix)
	if len(prefixes) == 1 {
		return prefixes[0], nil
	}
	return prefix, err
}

func (c Caller) outside(name string) error {
	return forbidden("%.512q is outside the caller's prefixes, %q", name, c.Prefixes)
}

// actAs gives the owner that a request about these names is for.
func (c Caller) actAs(named *id, names ...string) (string, error) {
	owner := c.Owner
	if named != nil {
		owner = string(*named)
	}
	switch {
	case owner == "":
		return "", library.Invalid("owner", "must not be empty: leave it out to act as yourself")
	case owner != c.Owner && c.role() == RoleUser:
		return "", forbidden("the role user acts only as itself, %q: naming another owner needs the role service or admin", c.Owner)
	}
	return owner, c.checkNames(names...)
}
