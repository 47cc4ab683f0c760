package bench

import (
	"flag"
	"fmt"
	"html"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/dibs/dibs/internal/testing/testbed"
)

var update = flag.Bool("update", false, "write the figures and the chart into the docs")

const page = "../docs/performance.md"

// table is Markdown.
type table struct{ strings.Builder }

func newTable(header ...string) *table {
	t := &table{}
	t.add(header...)
	t.WriteString("|---|" + strings.Repeat("--:|", len(header)-1) + "\n")
	return t
}

func (t *table) add(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

func count(n float64) string { return message.NewPrinter(language.English).Sprintf("%.0f", n) }

func times(ratio float64) string { return fmt.Sprintf("%.2f", ratio) }

func describeMachine(server *testbed.Server) *table {
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		cpu = string(model[1])
	}
	t := newTable("Processor", "Cores", "System", "Redis", "Go", "Rounds")
	t.add(cpu, fmt.Sprint(runtime.NumCPU()), runtime.GOOS, server.Info("redis_version"), runtime.Version()[2:], fmt.Sprintf("%d of %v", *rounds, *length))
	return t
}

// publish prints a table, and puts it between its two markers in the page.
func publish(b *testing.B, name string, t *table) {
	fmt.Printf("\n%s\n%s", name, t)
	if !*update {
		return
	}
	open, end := "<!-- "+name+" -->\n", "<!-- /"+name+" -->\n"
	before, rest, _ := strings.Cut(string(must(os.ReadFile(page))), open)
	_, after, found := strings.Cut(rest, end)
	if !found {
		b.Fatalf("%s has no markers for %s", page, name)
	}
	write(b, page, before+open+t.String()+end+after)
}

func write(b *testing.B, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		b.Fatal(err)
	}
}

// panel is one bar chart.
type panel struct {
	title  string
	scores []score
	value  func(score) float64
}

func drawChart(b *testing.B, panels []panel) {
	const width, height, labels, bars, row = 480, 230, 200, 200, 22
	if !*update || len(panels) != 4 {
		return
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#1f2328">`+"\n", 2*width, 2*height)
	svg.WriteString(`<rect width="100%" height="100%" rx="8" fill="#fff"/>` + "\n")
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)"><text x="16" y="28" font-size="14" font-weight="bold">%s</text>`+"\n", i%2*width, i/2*height, p.title)
		most := 0.0
		for _, s := range p.scores {
			most = max(most, p.value(s))
		}
		for j, s := range p.scores {
			y, long, colour := 42+j*row, bars*p.value(s)/most, "#afb8c1"
			if s.ours {
				colour = "#0969da"
			}
			fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/><text x="%.0f" y="%[2]d">%[9]s</text>`+"\n",
				labels, y+12, html.EscapeString(s.name), labels+8, y, long, colour, labels+14+long, count(p.value(s)))
		}
		svg.WriteString("</g>\n")
	}
	write(b, "../docs/images/performance.svg", svg.String()+"</svg>\n")
}
