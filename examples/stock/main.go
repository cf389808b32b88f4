// Stock shows what staging is for. A model's first call of a stock tool is cut
// short. An agent that stores every reply is refused from then on; one that
// stages its turns asks again, and carries on.
//
// The provider is a local mock, so no key is needed:
//
//	go run ./examples/stock
//	go run ./examples/stock -staging=false
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	staging := flag.Bool("staging", true, "stage each turn before it joins the history")
	flag.Parse()
	server := newProvider().Start()
	err := run(server.URL, *staging, os.Stdout)
	server.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, "stock:", err)
		os.Exit(1)
	}
}

func run(url string, staging bool, out io.Writer) error {
	a := agent{url: url, memory: &unstaged{}, out: out}
	if staging {
		var err error
		if a.memory, err = newStaged(); err != nil {
			return err
		}
	}
	for _, prompt := range []string{"We have 12 bolts and 25 nuts. What is the total?", "Thanks."} {
		fmt.Fprintln(out, "user:", prompt)
		answer, err := a.ask(prompt)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "model:", answer)
	}
	return nil
}
