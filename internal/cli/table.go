package cli

import (
	"strings"

	"github.com/rivo/uniseg"
)

// table aligns rows by the width that their cells have on a terminal.
func table(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(plain(cell)))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			cell = plain(cell)
			line += cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2)
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// cut shortens a line to this many columns. It leaves the line whole for a width below 1,
// which is that of a terminal that does not know its size.
func cut(line string, width int) string {
	if width < 1 || uniseg.StringWidth(line) <= width {
		return line
	}
	kept := 0
	for g := uniseg.NewGraphemes(line); g.Next() && g.Width() < width; width -= g.Width() {
		_, kept = g.Positions()
	}
	return line[:kept] + "…"
}
