package relay

import "testing"

func TestSparesMakeWayForTurns(t *testing.T) {
	const limit = 16 << 20
	var budget MemoryBudget
	older, newer := budget.Keep(make([]byte, 4<<20), limit), budget.Keep(make([]byte, 4<<20), limit)
	lease := budget.Lease(limit)
	if !lease.Cover(6<<20) || older.Data() != nil || newer.Data() == nil {
		t.Errorf("after a turn took 6 MiB, the spares have %d and %d bytes", len(older.Data()), len(newer.Data()))
	}
	lease.Release()
	older.Release()
	newer.Release()
	if budget.used != 0 || budget.spares.size != 0 {
		t.Errorf("%d bytes are used and %d spare", budget.used, budget.spares.size)
	}
}
