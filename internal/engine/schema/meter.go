package schema

const (
	baseSteps     = 100_000
	stepsPerValue = 32
	maxSteps      = 5_000_000

	baseMatchSteps    = 10_000_000
	matchStepsPerByte = 16
)

// A meter stops one piece of work when it has cost too much.
type meter struct {
	steps      int // left
	price      int // what each step counts for
	matchSteps int // left for patterns, whose steps are much smaller
}

// newMeter returns the allowance for a document of so many values and bytes.
func newMeter(values, size int) meter {
	return meter{steps: min(baseSteps+stepsPerValue*values+size/16, maxSteps), price: 1, matchSteps: baseMatchSteps + matchStepsPerByte*size}
}

func (m *meter) spend(steps int) {
	m.steps -= steps * m.price
	if m.steps < 0 {
		panic(limitError{errTooCostly})
	}
}

// scan pays for one pass over size bytes.
func (m *meter) scan(size int) { m.spend(size / 256) }
