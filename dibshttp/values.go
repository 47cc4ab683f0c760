package dibshttp

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
)

// id is text that may be sent as a JSON number, whose digits are kept as they are.
type id string

func (i *id) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		return json.Unmarshal(raw, (*string)(i))
	}
	// With an exponent, the sender has rounded it, and two ids may have become one.
	if len(bytes.Trim(raw, "-.0123456789")) > 0 {
		return errors.New("must be a string, or a number without an exponent")
	}
	*i = id(raw)
	return nil
}

// Schema is for huma.
func (id) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

func (i *id) text() string {
	if i == nil {
		return ""
	}
	return string(*i)
}

// texts keeps nil and empty apart.
func texts(ids []id) []string {
	if ids == nil {
		return nil
	}
	all := make([]string, len(ids))
	for i := range ids {
		all[i] = string(ids[i])
	}
	return all
}

// whole is an integer that may be written 1500.0. The schema's maximum keeps it
// below 2^53, where it is exact.
type whole float64

// Schema is for huma.
func (whole) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeInteger, Format: "int64"}
}

func (w whole) millis() time.Duration { return time.Duration(w) * time.Millisecond }

var (
	// soundEscape matches an escaped backslash, or a surrogate pair.
	soundEscape = regexp.MustCompile(`\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)
	surrogate   = regexp.MustCompile(`\\u[dD][89a-fA-F]`)
)

// wellFormed reports whether encoding/json would keep every character.
func wellFormed(raw []byte) bool {
	return utf8.Valid(raw) && !surrogate.Match(soundEscape.ReplaceAll(raw, nil))
}
