package mock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/wholecall/wholecall/internal/testkit/fault"
	"github.com/wholecall/wholecall/internal/testkit/provider"
	"github.com/wholecall/wholecall/internal/text/termtext"
	"github.com/wholecall/wholecall/wholecalltest"
)

// A Printer writes the command's output, as text or as JSON.
type Printer struct {
	Out  io.Writer
	JSON bool

	mu sync.Mutex // guards Out
}

func (p *Printer) print(value any, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.JSON {
		encoded, _ := json.Marshal(value) // only strings, numbers and booleans
		text = string(encoded)
	}
	fmt.Fprintln(p.Out, text)
}

// Listening gives the base URL.
func (p *Printer) Listening(url string) {
	p.print(map[string]string{"url": url}, "wholecall mock is listening on "+url)
}

// Exchange says what one request got.
func (p *Printer) Exchange(x wholecalltest.Exchange) {
	line := struct {
		Request int                 `json:"request"`
		Dialect string              `json:"dialect"`
		Model   string              `json:"model"`
		Stream  bool                `json:"stream"`
		Calls   []string            `json:"calls"`
		Fault   wholecalltest.Fault `json:"fault"`
		Skipped wholecalltest.Fault `json:"skipped,omitempty"`
		Refusal string              `json:"refusal,omitempty"`
	}{x.Request.Number, x.Request.Dialect, x.Request.Model, x.Request.Stream, []string{}, x.Fault, x.Skipped, x.Refusal}
	for _, c := range x.Turn.Calls {
		line.Calls = append(line.Calls, c.Name)
	}
	result := "text"
	if len(line.Calls) > 0 {
		result = "call " + strings.Join(line.Calls, ", ")
	}
	result += ", fault: " + cmp.Or(string(x.Fault), "none")
	switch {
	case x.Refusal != "":
		result = "refused: " + x.Refusal
	case x.Skipped != wholecalltest.Healthy:
		result += fmt.Sprintf(" (%s does not fit this turn; see --list)", x.Skipped)
	}
	p.print(line, termtext.Line(fmt.Sprintf("request %d (%s): %s", line.Request, line.Dialect, result)))
}

// List explains each fault.
func (p *Printer) List() {
	type entry struct {
		Name        string   `json:"name"`
		Explain     string   `json:"explain"`
		Lossless    bool     `json:"lossless"`
		Streamed    []string `json:"streamed"`
		NotStreamed []string `json:"not_streamed"`
	}
	var entries []entry
	const row = "%-22s %-7s %-7s %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, row, "FAULT", "STREAM", "NOT", "WHAT HAPPENS")
	for _, f := range fault.Catalogue {
		entries = append(entries, entry{f.Name, f.Summary(), f.Lossless, f.Dialects(true), append([]string{}, f.Dialects(false)...)})
		fmt.Fprintf(&text, row, f.Name, initials(f.Dialects(true)), initials(f.Dialects(false)), f.Explain)
		if f.Needs != "" {
			fmt.Fprintf(&text, row, "", "", "", "needs "+f.Needs)
		}
	}
	p.print(entries, text.String()+"\nThe letters are the dialects that have the fault, streamed and not:\n"+
		"Chat, Responses, Anthropic, Gemini, Ollama, Bedrock, Interactions.")
}

func initials(dialects []string) (letters string) {
	for _, dialect := range provider.Dialects {
		if slices.Contains(dialects, dialect) {
			letters += strings.ToUpper(dialect[:1])
		} else {
			letters += "-"
		}
	}
	return letters
}

// nameList lists the faults' names, four to a line.
func nameList() string {
	var lines []string
	for row := range slices.Chunk(fault.Catalogue, 4) {
		var line strings.Builder
		for _, f := range row {
			fmt.Fprintf(&line, "  %-22s", f.Name)
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return strings.Join(lines, "\n")
}

// Completions lists each fault's name and explanation, with a tab between them.
func Completions() (all []string) {
	for _, f := range fault.Catalogue {
		all = append(all, f.Name+"\t"+f.Summary())
	}
	return all
}
