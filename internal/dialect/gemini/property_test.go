package gemini

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/wholecall/wholecall/internal/e2e/replay"
	"github.com/wholecall/wholecall/internal/engine/turn"
)

// randomChunks deals the parts of a healthy turn into chunks at random.
func randomChunks(random *rand.Rand, signs bool) (chunks []string) {
	shapes := []string{
		`"text":"t%d "`, `"text":"t%d "`, `"text":"t%d <tool"`, `"text":"r%d","thought":true`, `"text":""`,
		`"functionCall":{"name":"store","args":{"n":%d}}`, `"inlineData":{"data":"%d"}`,
	}
	if !signs { // an image that was shown would be shown again by a retry
		shapes = shapes[:len(shapes)-1]
	}
	for n, count := 1, 1+random.IntN(4); len(chunks) < count; {
		var parts []string
		for range 1 + random.IntN(3) {
			part := strings.Replace(shapes[random.IntN(len(shapes))], "%d", strconv.Itoa(n), 1)
			if signs && random.IntN(4) == 0 {
				part += fmt.Sprintf(`,"thoughtSignature":"s%d"`, n)
			}
			parts, n = append(parts, "{"+part+"}"), n+1
		}
		finish := ""
		if len(chunks) == count-1 {
			finish = `,"finishReason":"STOP"`
		}
		chunks = append(chunks, `{"candidates":[{"content":{"parts":[`+strings.Join(parts, ",")+`]}`+finish+`}],"responseId":"r"}`)
	}
	return chunks
}

// meaning reads an array of chunks without our decoder: its output in order, and apart from that its signatures.
func meaning(t *testing.T, array []byte) string {
	var chunks []struct {
		Candidates []struct {
			FinishReason string
			Content      struct {
				Parts []struct {
					Text, ThoughtSignature   string
					Thought                  bool
					FunctionCall, InlineData json.RawMessage
				}
			}
		}
	}
	if err := json.Unmarshal(array, &chunks); err != nil {
		t.Fatalf("%v: %s", err, array)
	}
	var output, signatures strings.Builder
	for _, chunk := range chunks {
		if len(chunk.Candidates) != 1 || len(chunk.Candidates[0].Content.Parts) == 0 {
			t.Fatalf("a chunk is empty: %s", array)
		}
		for _, p := range chunk.Candidates[0].Content.Parts {
			if p.Thought {
				p.Text = strings.ToUpper(p.Text)
			}
			fmt.Fprintf(&output, "%s%s%s", p.Text, p.FunctionCall, p.InlineData)
			if p.FunctionCall != nil {
				output.WriteString(p.ThoughtSignature) // it must stay on its call
			}
			signatures.WriteString(p.ThoughtSignature)
		}
		output.WriteString(chunk.Candidates[0].FinishReason)
	}
	return output.String() + " | " + signatures.String()
}

func TestAnyMixOfPartsKeepsItsMeaning(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), replay.Setup(t, Dialect{}, arrayPath, request)
	s.Request.Tools, s.Request.MoreTools = nil, true // so that thoughts alone are no empty turn
	for i := range 3000 {
		signs := i%2 == 0
		reply := []byte("[" + strings.Join(randomChunks(random, signs), ",") + "]")
		replies, outcome := [][]byte{reply}, turn.Clean
		if !signs {
			replies, outcome = [][]byte{reply[:random.IntN(len(reply)-1)], reply}, turn.Retried
		}
		sent, record := replay.Play(s, i%3 == 0, replies...)
		if got, want := meaning(t, sent), meaning(t, reply); got != want || record.Outcome != outcome {
			t.Fatalf("%s\n got %s (%s)\nwant %s\nsent %s", replies, got, record.Outcome, want, sent)
		}
	}
}
