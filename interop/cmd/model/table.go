package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
)

// A cell holds the results of one setup under one token limit, by task and then by round.
type cell [][]result

// means returns a measure's mean for each task.
func (c cell) means(measure func(result) int) []float64 {
	means := make([]float64, len(c))
	for i, runs := range c {
		for _, r := range runs {
			means[i] += float64(measure(r)) / float64(len(runs))
		}
	}
	return means
}

// estimate returns the mean and its 95% bootstrap interval. It draws whole tasks, since runs of one task are alike.
func estimate(values []float64) (mean, low, high float64) {
	const draws = 4000
	random, means := rand.New(rand.NewPCG(1, 1)), make([]float64, draws)
	for i := range means {
		for range values {
			means[i] += values[random.IntN(len(values))] / float64(len(values))
		}
	}
	for _, v := range values {
		mean += v / float64(len(values))
	}
	slices.Sort(means)
	return mean, means[draws/40], means[draws-1-draws/40]
}

func figure(format string, values []float64) string {
	mean, low, high := estimate(values)
	return fmt.Sprintf(format+" ("+format+" to "+format+")", mean, low, high)
}

func percentDone(r result) int {
	if r.done {
		return 100
	}
	return 0
}

// printTable writes a row for each cell. The gain is against the first setup under the same limit, task by task.
func printTable(w io.Writer, cells [][]cell) {
	fmt.Fprintf(w, "%d tasks, %d rounds. In brackets: 95%% bootstrap intervals over tasks.\n\n", len(tasks), len(cells[0][0][0]))
	fmt.Fprintln(w, "| Token limit | Setup | Tasks completed, % | Gain, points | Wrong calls run, per 100 tasks | Calls rejected, per 100 tasks | Tokens in, per task | Tokens out, per task |")
	fmt.Fprintln(w, "|---|---|---|---|---|---|---|---|")
	unmetered := 0
	for i, row := range cells {
		for j, c := range row {
			gains := c.means(percentDone)
			for k, base := range row[0].means(percentDone) {
				gains[k] -= base
			}
			gain := figure("%+.0f", gains)
			if j == 0 {
				gain = ""
			}
			fmt.Fprintf(w, "| %d | %s | %s | %s | %s | %s | %s | %s |\n", limits[i], setups[j].name, figure("%.0f", c.means(percentDone)), gain,
				figure("%.0f", c.means(func(r result) int { return 100 * r.wrong })), figure("%.0f", c.means(func(r result) int { return 100 * r.rejected })),
				figure("%.0f", c.means(func(r result) int { return r.input })), figure("%.0f", c.means(func(r result) int { return r.output })))
			for _, r := range slices.Concat(c...) {
				unmetered += r.unmetered
			}
		}
	}
	if unmetered > 0 {
		fmt.Fprintf(w, "\n%d replies gave no usage, so their tokens are not counted.\n", unmetered)
	}
}
