package script

import (
	"encoding/json"
	"strconv"
)

// object builds a JSON object, and leaves out members that are zero. json.Marshal would take a
// sixth of a busy client's time.
type object []byte

func (b object) name(member string) object {
	opening := byte(',')
	if len(b) == 0 {
		opening = '{'
	}
	return append(append(append(b, opening, '"'), member...), '"', ':')
}

// end gives "" for an object without members.
func (b object) end() string {
	if len(b) == 0 {
		return ""
	}
	return string(append(b, '}'))
}

func (b object) flag(member string, set bool) object {
	if !set {
		return b
	}
	return append(b.name(member), "true"...)
}

func (b object) number(member string, n int64) object {
	if n == 0 {
		return b
	}
	return b.numberOrZero(member, n)
}

func (b object) numberOrZero(member string, n int64) object {
	return strconv.AppendInt(b.name(member), n, 10)
}

// digits writes a number as text, which Lua does not round.
func (b object) digits(member string, n int64) object {
	if n == 0 {
		return b
	}
	return append(strconv.AppendInt(append(b.name(member), '"'), n, 10), '"')
}

func (b object) text(member, text string) object {
	if text == "" {
		return b
	}
	return b.name(member).quote(text)
}

func (b object) texts(member string, texts []string) object {
	if len(texts) == 0 {
		return b
	}
	b = append(b.name(member), '[')
	for _, text := range texts {
		b = append(b.quote(text), ',')
	}
	return append(b[:len(b)-1], ']')
}

func (b object) quote(text string) object {
	for i := range len(text) {
		c := text[i]
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}
