package journal

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wholecall/wholecall"
)

// eachLeaf calls visit for every plain value that v can hold, or only for the one at a path. It gives each list on the way one item.
func eachLeaf(v reflect.Value, path, only string, visit func(path string, leaf reflect.Value)) {
	switch kind := v.Kind(); {
	case only != "" && !strings.HasPrefix(only+".", path+"."):
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		eachLeaf(v.Elem(), path, only, visit)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachLeaf(v.Index(0), path, only, visit)
	case kind == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]():
		for i := range v.NumField() {
			eachLeaf(v.Field(i), path+"."+v.Type().Field(i).Name, only, visit)
		}
	default:
		visit(path, v)
	}
}

// TestEveryFieldIsKept sets one field at a time, so that two which changed places are found too.
func TestEveryFieldIsKept(t *testing.T) {
	var paths []string
	eachLeaf(reflect.ValueOf(new(wholecall.Report)).Elem(), "Report", "", func(path string, _ reflect.Value) { paths = append(paths, path) })
	var p packer
	for _, field := range paths {
		r := &wholecall.Report{ID: "turn", Wire: new(wholecall.Wire)}
		eachLeaf(reflect.ValueOf(r).Elem(), "Report", field, func(path string, leaf reflect.Value) { setLeaf(t, path, leaf) })
		rec := must(p.pack(r, maxWireBytes))(t)
		got := must(unpackSummary(rec.id, []byte(rec.summary)))(t).Report
		got.Wire = must(unpackWire(rec.id, rec.wire))(t)
		if !reflect.DeepEqual(got, r) {
			t.Errorf("the journal loses %s", field)
		}
	}
}

func setLeaf(t *testing.T, path string, leaf reflect.Value) {
	switch {
	case !leaf.CanSet():
		t.Errorf("the journal cannot keep %s, which is not exported", path)
	case leaf.CanInt():
		leaf.SetInt(7)
	case leaf.CanUint():
		leaf.SetUint(7)
	case leaf.Kind() == reflect.Bool:
		leaf.SetBool(true)
	case leaf.Kind() == reflect.String:
		leaf.SetString("set")
	case leaf.Type() == reflect.TypeFor[time.Time]():
		leaf.Set(reflect.ValueOf(time.Unix(7, 7).UTC()))
	default:
		t.Errorf("this test cannot set %s, which is a %s", path, leaf.Type())
	}
}

// released is what a release wrote to its journal, and what it read back. Never regenerate those files.
type released struct {
	Turns []struct {
		ID, Labels, Report string
		Start, Mask        int64
		Wire               []byte
	}
	Totals  [][]any
	Reports []*wholecall.Report
	Stats   Stats
}

func loadReleased(t *testing.T, target string, version int) (v released) {
	file := must(os.Open(fmt.Sprintf("testdata/version%d.json", version)))(t)
	defer file.Close()
	decoder := json.NewDecoder(file)
	decoder.UseNumber()
	check(t, decoder.Decode(&v))

	b, db := bypass(t, target)
	check(t, b.create(t.Context(), db, DefaultMaxBytes))
	check(t, migrate(t.Context(), b, db, migrations[:version]))
	for _, turn := range v.Turns {
		var wire any
		if turn.Wire != nil {
			wire = turn.Wire
		}
		must(db.Exec(insertTurns.text(1), turn.ID, turn.Start, turn.Mask, turn.Labels, turn.Report, wire))(t)
	}
	for _, row := range v.Totals {
		for i, value := range row {
			if number, ok := value.(json.Number); ok {
				row[i] = must(strconv.ParseInt(string(number), 10, 64))(t)
			}
		}
		must(db.Exec(insertion{into: "wholecall_totals", columns: len(row)}.text(1), row...))(t)
	}
	return v
}

func testVersion1(t *testing.T, target string) { testReleased(t, target, 1) }
func testVersion2(t *testing.T, target string) { testReleased(t, target, 2) }

func testReleased(t *testing.T, target string, version int) {
	v := loadReleased(t, target, version)
	reader := must(OpenReader(t.Context(), target))(t)
	defer reader.Close()
	opensWhole := func(version int) {
		t.Helper()
		if got := must(schemaVersion(t.Context(), reader.backend, reader.db, migrations))(t); got != version {
			t.Errorf("the schema version is %d, want %d", got, version)
		}
		if got, want := must(json.Marshal(everything(t, reader)))(t), must(json.Marshal(v.Reports))(t); string(got) != string(want) {
			t.Errorf("version %d: the turns are\n%s\nwant\n%s", version, got, want)
		}
		if got := must(reader.Stats(t.Context(), time.Time{}, time.Time{}))(t); !reflect.DeepEqual(got, v.Stats) {
			t.Errorf("version %d: the sums are %+v, want %+v", version, got, v.Stats)
		}
	}
	opensWhole(version)
	j := open(t, target, Options{Retention: time.Nanosecond}) // the release may have had a longer one
	write(t, j)
	b, db := bypass(t, target)
	must((&store{backend: b, db: db, retention: time.Nanosecond, maxBytes: DefaultMaxBytes}).expire(t.Context(), time.Now()))(t)
	opensWhole(len(migrations))

	// Expiry takes out of the totals what these shares say.
	sums := make(totals)
	for _, turn := range v.Turns {
		sums.add(turn.Start, storedShares(turn.ID, []byte(turn.Report)), 0, +1)
	}
	for _, row := range v.Totals {
		sum := sums[totalKey{row[0].(int64), row[2].(int64), label{dimension(row[1].(string)), row[3].(string)}}]
		if sum == nil || fmt.Sprint(sum.Turns, sum.Faulty, sum.Saved, sum.Refused, sum.WastedTokens, int64(sum.WastedTime)) != fmt.Sprint(row[4:10]...) ||
			version > 1 && fmt.Sprint(sum.Failed, sum.Unrated, sum.SavedTokens) != fmt.Sprint(row[11:]...) {
			t.Errorf("the totals have %v, and the turns give %+v", row, sum)
		}
	}
}
