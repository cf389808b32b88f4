package args_test

import (
	"fmt"

	"github.com/wholecall/wholecall/args"
)

func ExampleClassify() {
	v := args.Classify([]byte(`{"files":[{"path":"a.t`))
	fmt.Println(v.State, v.Offset, v.Path)
	// Output: truncated 22 /files/0/path
}

func ExampleMend() {
	result, _ := args.Mend([]byte(`{"force":True,}`), args.Options{})
	fmt.Println(string(result.Text))
	for _, e := range result.Edits {
		fmt.Println(e.Rule, e.Offset)
	}

	_, err := args.Mend([]byte(`{"cmd":"rm -r /srv/app`), args.Options{})
	fmt.Println(err)
	// Output:
	// {"force":true}
	// python-literal 9
	// trailing-comma 13
	// arguments are truncated at byte 22 ("/cmd"): the text ends inside a string
}

// A relay that starts a call again can be undone only if the fragment
// boundaries are known.
func ExampleMend_restart() {
	var text []byte
	var o args.Options
	for _, fragment := range []string{`{"path":"a","body":"he`, `{"body":"hello",`, `"path":"a"}`} {
		o.Boundaries = append(o.Boundaries, len(text))
		text = append(text, fragment...)
	}
	result, _ := args.Mend(text, o)
	fmt.Println(string(result.Text), result.Edits[0].Rule)
	// Output: {"body":"hello","path":"a"} restart
}

func ExampleRepair() {
	result, _ := args.Repair([]byte(`{"arr": [{"a": 1`), args.Options{})
	fmt.Println(string(result.Text))
	for _, e := range result.Edits {
		fmt.Printf("%s %q lossy=%v\n", e.Rule, e.Path, e.Lossy)
	}
	// Output:
	// {"arr": [{"a": 1}]}
	// close-object "/arr/0" lossy=true
	// close-array "/arr" lossy=true
	// close-object "" lossy=true
}

func ExampleEqual() {
	fmt.Println(args.Equal([]byte(`{"a":1,"b":100}`), []byte(`{"b":1e2, "a":1}`)))
	fmt.Println(args.Equal([]byte(`9007199254740992`), []byte(`9007199254740993`)))
	// Output:
	// true
	// false
}
