package relay

import "container/list"

// A Spare is data that only saves work. Its budget lets it go when turns need the room.
type Spare struct {
	budget *MemoryBudget
	data   []byte        // nil once it is gone; guarded by budget.mu
	place  *list.Element // in the budget's spares
}

// spares lists the Spares of a budget, oldest first.
type spares struct {
	list list.List
	size int
}

// Keep makes data a Spare in a budget of limit bytes.
func (b *MemoryBudget) Keep(data []byte, limit int) *Spare {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &Spare{budget: b, data: data}
	s.place = b.spares.list.PushBack(s)
	b.spares.size += len(data)
	b.shed(limit)
	return s
}

// shed drops the oldest Spares until they and the turns fill at most three quarters of the budget. The caller holds mu.
func (b *MemoryBudget) shed(limit int) {
	for b.spares.list.Len() > 0 && b.used+b.spares.size > limit-limit/4 {
		b.spares.drop(b.spares.list.Front().Value.(*Spare))
	}
}

func (all *spares) drop(s *Spare) {
	all.list.Remove(s.place)
	all.size -= len(s.data)
	s.data = nil
}

// Data returns nil if the data is gone.
func (s *Spare) Data() []byte {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	return s.data
}

// Release lets the data go.
func (s *Spare) Release() {
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	s.budget.spares.drop(s)
}
