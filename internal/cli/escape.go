package cli

import (
	"strconv"
	"strings"
	"unicode"
)

// actsOnTerminal reports whether a terminal would obey the character rather than show it.
func actsOnTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, spell func(rune) string) string {
	var b strings.Builder
	for _, r := range text { // which also replaces what is not UTF-8
		if actsOnTerminal(r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// plain makes any text one line that is safe on a terminal and in a log.
func plain(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}
