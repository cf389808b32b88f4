// Package stock lists the words that give nothing away, and so stay where private text is overwritten.
package stock

import "strings"

// ErrorWords are those in which providers say what is wrong, in lower case.
var ErrorWords = Set(`
	9 a above account after again allowed alphanumeric already alternate an and any api are argument array at authentication authorization
	available back bad balance be because been before beginning begins billing blank block blocks both but by can cannot capacity char
	character characters closed column configuration connection constraint contain content contents context corresponding corrupt could
	credit credits data declarations decrypt details did diff different does done duplicate each early element emitted empty enabled
	encrypted eof error errors escape exceed exceeded exceeds exception exist expected expecting expired expression failed false field
	filter filtering final find first flagged follow followed following for format found from functioncall funds gateway generated got has
	have header hex high ids immediately in inappropriate included incomplete index instead insufficient internal into invalid is it item
	items its lacks large last later latest least length limit limits line list literal long looking low malformed management many match
	matches max maximum member messages min mismatch mismatched missing mode model moderation modified more must no non not null number
	object on once one only opaque or order organization original output overloaded pair parse parser parsing part parts passed pattern
	payload permission persisted please policy pos position preceding prefix present preserved previous produced prompt properties
	property provide provided quota rate reached reasoning reasons received redacted regular rejected remaining request requests required
	respond responding responses result results retry returned role roles rs safety satisfy schema server service should signature size
	spend spending start stream subscription support supported surrogate syntax system text than that the this thoughtsignature timed
	timeout token tokens too toolresult tooluse tooluseid true try twice unable unauthorized unavailable unclosed unexpected unique
	unknown unmarshal unsupported unterminated upstream usage use used user valid validation verified was were when which while whitespace
	window with without xml z`)

// Set returns the words of a list that white space separates.
func Set(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
