package relay

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOfTurnsThatOutgrowTheBudgetTogetherOneGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const mebibyte, limit = 1 << 20, 40 << 20
		var budget MemoryBudget
		first, second := budget.Lease(limit), budget.Lease(limit)
		if !first.Cover(14*mebibyte) || !second.Cover(14*mebibyte) || first.Cover(20*mebibyte) {
			t.Fatal("large turns should fill three quarters of the budget, and no more")
		}
		if ordinary := budget.Lease(limit); !ordinary.Cover(100_000) {
			t.Error("an ordinary turn was crowded out")
		}
		start := time.Now()
		time.AfterFunc(time.Second, first.Release)
		if !second.Cover(20*mebibyte) || time.Since(start) != time.Second {
			t.Errorf("the other turn should go on once the first has left; it waited %v", time.Since(start))
		}
	})
}
