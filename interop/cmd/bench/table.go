package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The things measured.
const (
	pacedCPU = iota
	burstCPU
	textLag
	releaseDelay
	streamMemory
	measures
)

// figures are one round's results for one proxy, in seconds and bytes.
type figures [measures]float64

var columns = [measures]struct {
	title, format string
	scale         float64
}{
	pacedCPU:     {"Paced CPU per turn", "%.2f ms", 1e3},
	burstCPU:     {"Burst CPU per turn", "%.2f ms", 1e3},
	textLag:      {"Text lag", "%.0f µs", 1e6},
	releaseDelay: {"Release of a call", "%.0f µs", 1e6},
	streamMemory: {"Memory per open stream", "%.0f kB", 1e-3},
}

type row struct {
	name   string
	rounds []figures
}

func (r row) median(measure int) float64 {
	var values []float64
	for _, f := range r.rounds {
		values = append(values, f[measure])
	}
	return median(values)
}

func median[T float64 | time.Duration](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// table gives each figure with its ratio to the first row's.
func table(rows []row) string {
	var out strings.Builder
	out.WriteString("| Proxy |")
	for _, c := range columns {
		fmt.Fprintf(&out, " %s |", c.title)
	}
	out.WriteString("\n|---|" + strings.Repeat("--:|", measures) + "\n")
	for i, r := range rows {
		fmt.Fprintf(&out, "| %s |", r.name)
		for measure, c := range columns {
			fmt.Fprintf(&out, " "+c.format, r.median(measure)*c.scale)
			if base := rows[0].median(measure); i > 0 && base > 0 {
				fmt.Fprintf(&out, " (%.2f×)", r.median(measure)/base)
			}
			out.WriteString(" |")
		}
		out.WriteString("\n")
	}
	return out.String()
}
