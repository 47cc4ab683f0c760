package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs"
)

// names checks that a command has at least one NAME, and at most most.
func names(most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("want the NAME of a lock")
		}
		if len(args) > most {
			return fmt.Errorf("want one NAME, got %d", len(args))
		}
		return checkVisible(cmd, "name", args...)
	}
}

var oneName, someNames = names(1), names(math.MaxInt)

// checkVisible refuses text that looks like other text, and so would silently be
// another lock, unless --exact-names says that it is meant.
func checkVisible(cmd *cobra.Command, field string, texts ...string) error {
	if err := readVariables(cmd.Flags()); err != nil { // arguments are checked before anything else reads them
		return err
	}
	for _, text := range texts {
		if _, err := dibs.ParseHandle(text); err == nil { // as a name it would lock nothing, and be shown to everyone
			return invalid(field, "is a handle, which belongs after --under")
		}
	}
	if meant, _ := cmd.Flags().GetBool("exact-names"); meant {
		return nil
	}
	for _, text := range texts {
		if r, where := unseen(text); where != "" {
			return invalid(field, "%+q %s %U (%s), which is easy to miss; remove it, or add --exact-names if it is meant", text, where, r, describeUnseen(r))
		}
	}
	return nil
}

// unseen finds a character that a reader of the text would not notice, and says where it is.
func unseen(text string) (r rune, where string) {
	runes := []rune(text)
	for i, r := range runes {
		first, last := i == 0, i == len(runes)-1
		// Emoji and several scripts are spelled with joiners and variation selectors.
		spelled := !first && runes[i-1] > unicode.MaxASCII
		switch {
		case !isBlank(r):
		case (r == ' ' || r == '\u3000') && !first && !last:
		case unicode.Is(unicode.Join_Control, r) && spelled && !last:
		case unicode.Is(unicode.Variation_Selector, r) && spelled:
		case first:
			return r, "starts with"
		case last:
			return r, "ends with"
		default:
			return r, "contains"
		}
	}
	return 0, ""
}

// isBlank leaves out the control characters, which no name may have.
func isBlank(r rune) bool {
	const blankBraille = '\u2800'
	return r == blankBraille || unicode.In(r, unicode.Z, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func describeUnseen(r rune) string {
	switch {
	case r == '\ufeff':
		return "a byte order mark"
	case r == '\u00a0':
		return "a no-break space"
	case unicode.Is(unicode.Zs, r):
		return "a space"
	}
	return "an invisible character"
}

// shown gives a name for a listing, in which it must not pass for another.
func shown(name string) string {
	if _, where := unseen(name); where != "" {
		return strconv.QuoteToASCII(name)
	}
	return name
}

// warnOfPattern is for a name that is free, perhaps because it was meant as a
// pattern. instead is the command that takes a prefix.
func (a *app) warnOfPattern(name, instead string) {
	if prefix, _, found := strings.Cut(name, "*"); found {
		a.warn(fmt.Sprintf("%q is taken literally, not as a pattern; for all names that start with %q, use `%s %[2]q`", name, prefix, instead))
	}
}
