package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/internal/testkit/client"
	"github.com/wholecall/wholecall/internal/testkit/pgtest"
	"github.com/wholecall/wholecall/wholecalltest"
)

// contract is what both databases must do. Each test gets an empty one.
var contract = map[string]func(t *testing.T, target string){
	"every byte is kept":        testRoundTrip,
	"ids and prefixes":          testPrefixes,
	"bad records":               testBadRecords,
	"damaged rows":              testDamagedRows,
	"two proxies":               testTwoProxies,
	"starting together":         testStartingTogether,
	"migrations":                testMigrations,
	"filters and pages":         testFilters,
	"blame":                     testBlame,
	"unrated turns":             testUnrated,
	"fallbacks and resumptions": testOtherModel,
	"too vague":                 testTooVague,
	"schema version 1":          testVersion1,
	"schema version 2":          testVersion2,
	"exact sums":                testExactSums,
	"limits of two writers":     testTwoLimits,
	"size limit":                testSizeLimit,
}

func TestContractOnSQLite(t *testing.T) {
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, tempFile(t)) })
	}
}

func TestContractOnPostgreSQL(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range contract {
		t.Run(name, func(t *testing.T) { test(t, server.NewDatabase(t)) })
	}
}

func testRoundTrip(t *testing.T, target string) {
	const odd = "a\x00b'; --\n\x1b[2J"
	r := cleanTurn("odd")
	r.Model, r.Calls = odd+strings.Repeat("é", 9000), []wholecall.Call{{Name: odd}}
	r.Wire = &wholecall.Wire{
		Terms:     wholecall.Terms{Tools: []wholecall.Tool{{Name: "\xff", Schema: []byte(`{ "a" : *** <`)}}},
		Responses: []wholecall.Body{{Bytes: []byte(odd + "\xff\xed\xa0\x80"), Broken: true}},
		Sent:      wholecall.Body{Bytes: []byte(strings.Repeat("data: {}\n\n", 100_000))},
	}
	invalid := cleanTurn("invalid")
	invalid.Model = "m\xff\xfe"
	j := open(t, target, Options{})
	write(t, j, r, invalid)

	reader := must(OpenReader(t.Context(), target))(t)
	defer reader.Close()
	if got := must(reader.Get(t.Context(), "odd"))(t); !reflect.DeepEqual(got, r) {
		t.Errorf("the report came back changed")
	}
	for _, f := range []Filter{{Model: r.Model}, {Tool: odd}, {Tool: labelName(odd)}, {Model: invalid.Model}} {
		if page := must(reader.List(t.Context(), f))(t); len(page.Turns) != 1 || page.Turns[0].Wire != nil {
			t.Errorf("%.80q found %d turns", f.Model+f.Tool, len(page.Turns))
		}
	}
	if size := must(j.backend.size(t.Context(), j.db))(t); size > 200<<10 {
		t.Errorf("a megabyte of repetition takes %d bytes", size)
	}
}

func testPrefixes(t *testing.T, target string) {
	j := open(t, target, Options{})
	write(t, j, cleanTurn("abc"), cleanTurn("abcd"), cleanTurn("xyz"))
	for prefix, want := range map[string]string{"abc": "abc", "abcd": "abcd", "x": "xyz", "XY": "xyz"} {
		if got := must(j.Get(t.Context(), prefix))(t); got.ID != want {
			t.Errorf("Get(%q) = %s", prefix, got.ID)
		}
	}
	for prefix, want := range map[string]error{"ab": ErrAmbiguous, "q": ErrNotFound, "%": ErrNotFound, "x\x00": ErrNotFound, "": ErrNotFound} {
		if _, err := j.Get(t.Context(), prefix); !errors.Is(err, want) {
			t.Errorf("Get(%q): %v", prefix, err)
		}
	}
}

func testBadRecords(t *testing.T, target string) {
	j := open(t, target, Options{})
	timeless := cleanTurn("timeless")
	timeless.Start = time.Date(12000, 1, 1, 0, 0, 0, 0, time.UTC)
	write(t, j, cleanTurn("a"), cleanTurn("b"), cleanTurn("a"), cleanTurn(""), cleanTurn("\x00"), timeless, cleanTurn("c"))
	stats := must(j.Stats(t.Context(), time.Time{}, time.Time{}))(t)
	if kept := len(everything(t, j.Reader)); kept != 3 || stats.Turns != 3 || j.Dropped() != 4 {
		t.Errorf("%d kept, %d counted, %d dropped", kept, stats.Turns, j.Dropped())
	}
}

func testDamagedRows(t *testing.T, target string) {
	j := open(t, target, Options{})
	captured := cleanTurn("wire")
	captured.Wire = &wholecall.Wire{Sent: wholecall.Body{Bytes: []byte("some bytes")}}
	write(t, j, cleanTurn("sound"), cleanTurn("summary"), captured)
	_, db := bypass(t, target)
	var wire []byte
	check(t, db.QueryRow(`SELECT wire FROM wholecall_turns WHERE id = 'wire'`).Scan(&wire))
	wire[len(wire)-1] ^= 1
	must(db.Exec(`UPDATE wholecall_turns SET wire = $1 WHERE id = 'wire'`, wire))(t)
	must(db.Exec(`UPDATE wholecall_turns SET report = '{"id":' WHERE id = 'summary'`))(t)

	var damaged []string
	for _, err := range j.All(t.Context(), Filter{}) {
		if damage, ok := errors.AsType[*DamageError](err); ok {
			damaged = append(damaged, damage.ID)
		}
	}
	slices.Sort(damaged)
	if !slices.Equal(damaged, []string{"summary", "wire"}) || len(must(j.List(t.Context(), Filter{}))(t).Turns) != 3 {
		t.Errorf("damaged: %v", damaged)
	}
	open(t, target, Options{Retention: time.Nanosecond, Shortens: true})
	eventually(t, "they expire", func() bool { return must(j.Stats(t.Context(), time.Time{}, time.Time{}))(t).Turns == 0 })
}

func testTwoProxies(t *testing.T, target string) {
	const each = 60
	upstream := (&wholecalltest.Upstream{Faults: wholecalltest.Every(3, wholecalltest.TrailingComma)}).Start()
	defer upstream.Close()
	request := client.Request{Dialect: "chat", Stream: true, Tools: []client.Tool{{Name: "read", Schema: []byte(`{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}`)}}}

	var group sync.WaitGroup
	var ids sync.Map
	for range 2 {
		j := open(t, target, Options{})
		proxy := must(wholecall.NewProxy(wholecall.Route{Upstreams: []wholecall.Upstream{{URL: must(url.Parse(upstream.URL))(t)}}}))(t)
		proxy.Observer, proxy.Capture = j, wholecall.Capture{Faults: true}
		front := httptest.NewServer(proxy)
		defer front.Close()
		group.Go(func() {
			for range each {
				reply, err := request.Do(t.Context(), nil, front.URL)
				if err = errors.Join(err, proxy.Flush(t.Context()), j.Flush(t.Context())); err != nil {
					t.Error(err)
					return
				}
				ids.Store(reply.Header.Get(wholecall.TurnHeader), true)
			}
		})
	}
	group.Wait()

	reader := must(OpenReader(t.Context(), target))(t)
	defer reader.Close()
	eventually(t, "all turns are written", func() bool { return len(everything(t, reader)) == 2*each })
	for _, r := range everything(t, reader) {
		if _, known := ids.Load(r.ID); !known || (r.Wire != nil) != (r.Outcome == wholecall.Mended) {
			t.Errorf("turn %s: known %t, %s, captured %t", r.ID, known, r.Outcome, r.Wire != nil)
		}
	}
	if stats := must(reader.Stats(t.Context(), time.Time{}, time.Time{}))(t); stats.Turns != 2*each || stats.Saved != 2*each/3 {
		t.Errorf("%+v", stats.Counts)
	}
}

func testStartingTogether(t *testing.T, target string) {
	const replicas = 6
	var group sync.WaitGroup
	for n := range replicas {
		group.Go(func() {
			j, err := Open(t.Context(), target, Options{})
			if err == nil {
				j.Observe(cleanTurn(fmt.Sprint("turn", n)))
				err = errors.Join(j.Flush(t.Context()), j.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if got := len(everything(t, open(t, target, Options{}).Reader)); got != replicas {
		t.Errorf("%d turns", got)
	}
}

func testMigrations(t *testing.T, target string) {
	if _, err := OpenReader(t.Context(), target); !errors.Is(err, ErrNoJournal) {
		t.Errorf("before any journal: %v", err)
	}
	j := open(t, target, Options{})
	write(t, j, cleanTurn("kept"))
	b, db := bypass(t, target)
	next := append(slices.Clone(migrations), `ALTER TABLE wholecall_turns ADD COLUMN extra {bytes}`)

	if err := migrate(t.Context(), b, db, append(slices.Clone(next), `NONSENSE`)); err == nil {
		t.Error("a broken step was applied")
	}
	if version := must(schemaVersion(t.Context(), b, db, next))(t); version != len(migrations) {
		t.Errorf("after a failed migration, the version is %d", version)
	}
	check(t, migrate(t.Context(), b, db, next))
	check(t, migrate(t.Context(), b, db, next))
	var id string
	check(t, db.QueryRow(`SELECT id FROM wholecall_turns WHERE extra IS NULL`).Scan(&id))

	j.Observe(cleanTurn("late"))
	_, openErr := Open(t.Context(), target, Options{})
	_, readErr := OpenReader(t.Context(), target)
	for _, err := range []error{openErr, readErr} {
		if err == nil || !strings.Contains(err.Error(), "newer wholecall") || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("a newer journal: %v", err)
		}
	}
	eventually(t, "the older writer stops", func() bool { return j.Dropped() == 1 })
}

func testSizeLimit(t *testing.T, target string) {
	const limit = 2 << 20
	j, random := open(t, target, Options{MaxBytes: limit}), rand.NewChaCha8([32]byte{})
	noisy := func(id string, size int) *wholecall.Report {
		r := cleanTurn(id)
		r.Wire = &wholecall.Wire{Request: make([]byte, size)}
		must(random.Read(r.Wire.Request))(t)
		return r
	}
	for n := range 300 {
		j.Observe(noisy(fmt.Sprintf("turn%03d", n), 20<<10))
		if n%50 == 49 {
			write(t, j)
			if size := max(must(j.backend.size(t.Context(), j.db))(t), sizeOnDisk(target)); size > limit {
				t.Fatalf("after %d turns it takes %d bytes", n+1, size)
			}
		}
	}
	write(t, j, noisy("vast", 2*limit))
	all := everything(t, j.Reader)
	stats := must(j.Stats(t.Context(), time.Time{}, time.Time{}))(t)
	if len(all) < 50 || stats.Turns != int64(len(all)) || all[len(all)-1].ID != fmt.Sprintf("turn%03d", 301-len(all)) || j.Dropped() > 0 {
		t.Errorf("%d turns are kept, %d counted, %d dropped; the oldest is %s", len(all), stats.Turns, j.Dropped(), all[len(all)-1].ID)
	}
	if vast := must(j.Get(t.Context(), "vast"))(t); vast.Wire != nil || len(vast.Warnings) != 1 {
		t.Errorf("a turn beyond the limit has the warnings %q", vast.Warnings)
	}
	open(t, target, Options{MaxBytes: limit / 4, Shortens: true})
	eventually(t, "a lower limit is met", func() bool { return must(j.backend.size(t.Context(), j.db))(t) <= limit/4 })
}

func testTwoLimits(t *testing.T, target string) {
	const day = 24 * time.Hour
	old, large := cleanTurn("old"), cleanTurn("large")
	old.Start, large.Wire = old.Start.Add(-30*day), &wholecall.Wire{Request: make([]byte, 1<<20)}
	must(rand.NewChaCha8([32]byte{}).Read(large.Wire.Request))(t)
	generous := open(t, target, Options{Retention: 90 * day})
	write(t, generous, old, large)
	check(t, generous.Close())

	strict := open(t, target, Options{Retention: time.Millisecond, MaxBytes: 512 << 10})
	write(t, strict, cleanTurn("brief"))
	eventually(t, "the strict writer's own turn expires", func() bool {
		_, err := strict.Get(t.Context(), "brief")
		return errors.Is(err, ErrNotFound)
	})
	if kept, stats := len(everything(t, strict.Reader)), must(strict.Stats(t.Context(), time.Time{}, time.Time{}))(t); kept != 2 || stats.Turns != 2 {
		t.Errorf("of the other writer's 2 turns, %d are kept and %d counted", kept, stats.Turns)
	}
}
