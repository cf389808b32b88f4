package history_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/text/rawjson"
)

var (
	dropBanners = history.Options{DropErrors: []*regexp.Regexp{regexp.MustCompile(`^API Error`)}}
	markPattern = regexp.MustCompile(`mark\d+\.`)
)

// An author makes up conversations, in which every text is a mark of its own.
type author struct {
	*rand.Rand
	marks int
}

func (a *author) mark() string {
	a.marks++
	return fmt.Sprintf("mark%d.", a.marks)
}

func (a *author) pick(options ...string) string { return options[a.IntN(len(options))] }

func (a *author) says(model bool) step { return step{model, []piece{{text: a.mark()}}} }

// healthy reuses ids from turn to turn, and returns results in any order.
func (a *author) healthy() []step {
	steps := []step{a.says(false)}
	for range a.IntN(5) {
		model, user := a.says(true), step{}
		for i := range a.IntN(4) {
			id, name := fmt.Sprint("c", i), a.pick("f", "g")
			model.pieces = append(model.pieces, piece{call: true, id: id, name: name, text: `{"k": "` + a.mark() + `"}`})
			user.pieces = slices.Insert(user.pieces, a.IntN(i+1), piece{result: true, id: id, name: name, text: a.mark()})
		}
		if len(user.pieces) == 0 || a.IntN(3) == 0 {
			user.pieces = append(user.pieces, piece{text: a.mark()})
		}
		steps = append(steps, model, user)
	}
	return steps
}

// broken throws calls and results together. Roles alternate only if asked.
func (a *author) broken(alternate bool) []step {
	steps := []step{a.says(false)}
	for range 1 + a.IntN(8) {
		s := step{model: !steps[len(steps)-1].model}
		if !alternate {
			s.model = a.IntN(2) == 0
		}
		for range 1 + a.IntN(3) {
			p := piece{id: a.pick("a", "a", "b", "c", "", "wc0000001"), name: a.pick("f", "g"), text: a.mark()}
			if a.IntN(4) > 0 {
				p.call, p.result = s.model, !s.model
			}
			if p.call {
				m := p.text
				p.text = a.pick(`{"k":"`+m+`"}`, `{"k":"`+m+`"}`, `{"k":"`+m, `{`, ``, `null`, `["`+m+`"]`, `"{\"k\":\"`+m+`\"}"`, m)
			}
			s.pieces = append(s.pieces, p)
		}
		if s.model && a.IntN(8) == 0 {
			s.pieces = []piece{{text: "API Error: 500"}}
		}
		steps = append(steps, s)
	}
	return steps
}

func forAll(t *testing.T, property func(t *testing.T, d dialect, a *author)) {
	for _, d := range dialects {
		t.Run(d.name, func(t *testing.T) {
			for seed := range uint64(400) {
				property(t, d, &author{Rand: rand.New(rand.NewPCG(seed, 1))})
			}
		})
	}
}

func compact(body []byte) string {
	var b bytes.Buffer
	if err := json.Compact(&b, body); err != nil {
		return string(body)
	}
	return b.String()
}

func TestHealthyRequestsComeBackThemselves(t *testing.T) {
	forAll(t, func(t *testing.T, d dialect, a *author) {
		body := d.request(a.healthy(), a.pick("", "\t"))
		if err := d.accepts(body); err != nil {
			t.Fatalf("the checker refuses %s: %v", compact(body), err)
		}
		if healed, changes := history.Heal(d.shape, body, dropBanners); changes != nil || &healed[0] != &body[0] || len(healed) != len(body) {
			t.Fatalf("changed %s: %v", compact(body), changes)
		}
	})
}

func TestBrokenRequestsAreHealedOnceAndLoseNothing(t *testing.T) {
	forAll(t, func(t *testing.T, d dialect, a *author) {
		options := []history.Options{{}, dropBanners}[a.IntN(2)]
		body := d.request(a.broken(a.IntN(2) == 0), a.pick("", "  "))
		healed, changes := history.Heal(d.shape, body, options)
		fail := func(format string, args ...any) {
			t.Fatalf("%s\nbefore: %s\nafter:  %s", fmt.Sprintf(format, args...), compact(body), compact(healed))
		}
		if err := d.accepts(healed); err != nil {
			fail("refused: %v", err)
		}
		if (changes == nil) != bytes.Equal(body, healed) {
			fail("changes are %v", changes)
		}
		if _, again := history.Heal(d.shape, healed, options); again != nil {
			fail("healed again: %v", again)
		}
		before, after := markPattern.FindAllString(string(body), -1), markPattern.FindAllString(string(healed), -1)
		slices.Sort(before)
		slices.Sort(after)
		if !slices.Equal(before, after) {
			fail("text was lost or doubled")
		}
		list := rawjson.Value(body).Get(d.key)
		if at := rawjson.Offset(body, list); !bytes.HasPrefix(healed, body[:at]) || !bytes.HasSuffix(healed, body[at+len(list):]) {
			fail("bytes outside the conversation changed")
		}
		for _, c := range changes {
			if markPattern.MatchString(c.Detail) {
				fail("a change quotes the conversation: %v", c)
			}
		}
	})
}

func TestRolesStillAlternate(t *testing.T) {
	forAll(t, func(t *testing.T, d dialect, a *author) {
		if !d.shape.Rules().Alternates {
			return
		}
		healed, _ := history.Heal(d.shape, d.request(a.broken(true), ""), dropBanners)
		messages, err := d.messages(healed)
		for i, m := range messages {
			if err != nil || m["role"] != []string{"user", "assistant"}[i%2] {
				t.Fatalf("message %d of %s is out of turn (%v)", i, compact(healed), err)
			}
		}
	})
}

// A prompt cache holds only while each request starts with the one before.
func TestHealedPrefixStaysAsTheConversationGrows(t *testing.T) {
	forAll(t, func(t *testing.T, d dialect, a *author) {
		steps := append(a.broken(a.IntN(2) == 0), a.says(false))
		grown := slices.Concat(steps, []step{a.says(true)}, a.healthy())
		short, _ := history.Heal(d.shape, d.request(steps, " "), dropBanners)
		long, _ := history.Heal(d.shape, d.request(grown, " "), dropBanners)
		want, got := rawjson.Value(short).Get(d.key).List(), rawjson.Value(long).Get(d.key).List()
		if !reflect.DeepEqual(want, got[:len(want)]) {
			t.Fatalf("short: %s\nlong:  %s", compact(short), compact(long))
		}
	})
}

func FuzzHeal(f *testing.F) {
	a := &author{Rand: rand.New(rand.NewPCG(1, 1))}
	for _, d := range dialects {
		f.Add([]byte(compact(d.request(a.broken(false), ""))))
	}
	for _, c := range readCases(f) {
		f.Add(c.request)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, ok := rawjson.ParseObject(text); !ok {
			return
		}
		for _, d := range dialects {
			healed, changes := history.Heal(d.shape, text, dropBanners)
			if _, ok := rawjson.ParseObject(healed); !ok || changes == nil && !bytes.Equal(healed, text) {
				t.Fatalf("%s: %s became %s", d.name, text, healed)
			}
		}
	})
}

func TestCheckpointIsAcceptedAndKeepsWhatWasHealthy(t *testing.T) {
	forAll(t, func(t *testing.T, d dialect, a *author) {
		healthy := a.healthy()
		body := d.request(slices.Concat(healthy, a.broken(false)), "")
		keep, faults := history.Checkpoint(d.shape, body)
		if faults == nil {
			return
		}
		kept := rawjson.Object(d.key, rawjson.Array(rawjson.Value(body).Get(d.key).List()[:keep]...))
		_, changes := history.Heal(d.shape, kept, history.Options{})
		if err := d.accepts(kept); err != nil || changes != nil || keep < len(rawjson.Value(d.request(healthy, "")).Get(d.key).List()) {
			t.Fatalf("kept %d of %s: %v, %v", keep, compact(body), err, changes)
		}
	})
}
