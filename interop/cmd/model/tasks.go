package main

import "github.com/wholecall/wholecall/internal/testkit/client"

// Every task declares the same tools, so that the model must choose and the server can reuse its work on them.
var tools = []client.Tool{
	tool("read_file", `"path":{"type":"string"}`, `"path"`),
	tool("write_file", `"path":{"type":"string"},"content":{"type":"string"}`, `"path","content"`),
	tool("run_command", `"command":{"type":"string"},"timeout_seconds":{"type":"integer"}`, `"command"`),
	tool("get_weather", `"city":{"type":"string"},"unit":{"type":"string","enum":["celsius","fahrenheit"]}`, `"city","unit"`),
	tool("send_email", `"to":{"type":"array","items":{"type":"string"}},"subject":{"type":"string"},"body":{"type":"string"}`, `"to","subject","body"`),
	tool("place_order", `"items":{"type":"array","items":{"type":"object","properties":{"sku":{"type":"string"},"quantity":{"type":"integer"}},`+
		`"required":["sku","quantity"]}},"express":{"type":"boolean"}`, `"items","express"`),
	tool("get_time", "", ""),
}

func tool(name, properties, required string) client.Tool {
	return client.Tool{Name: name, Schema: []byte(`{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`)}
}

// A task is done once each of its calls has been run. Optional arguments that it does not name are free.
type task struct {
	prompt string
	calls  []client.Call
}

func ask(prompt, tool string, arguments ...string) task {
	t := task{prompt: prompt}
	for _, a := range arguments {
		t.calls = append(t.calls, client.Call{Name: tool, Args: a})
	}
	return t
}

var tasks = []task{
	ask("Show me the file src/main.go.", "read_file", `{"path":"src/main.go"}`),
	ask(`Open C:\Users\ana\notes.txt for me.`, "read_file", `{"path":"C:\\Users\\ana\\notes.txt"}`),
	ask("Read both go.mod and README.md.", "read_file", `{"path":"go.mod"}`, `{"path":"README.md"}`),
	ask("What time is it?", "get_time", `{}`),

	ask("How warm is it in Lisbon, in Celsius?", "get_weather", `{"city":"Lisbon","unit":"celsius"}`),
	ask("Give me the weather in São Paulo in °F.", "get_weather", `{"city":"São Paulo","unit":"fahrenheit"}`),
	ask("Compare the weather in Oslo and Cairo, in Celsius.", "get_weather", `{"city":"Oslo","unit":"celsius"}`, `{"city":"Cairo","unit":"celsius"}`),

	ask("Run `git status`.", "run_command", `{"command":"git status"}`),
	ask("Run `make test` with a timeout of 90 seconds.", "run_command", `{"command":"make test","timeout_seconds":90}`),
	ask("Run `git commit -m \"Fix the parser\"`.", "run_command", `{"command":"git commit -m \"Fix the parser\""}`),
	ask("Run `grep -E '\\d+\\.log' files.txt`.", "run_command", `{"command":"grep -E '\\d+\\.log' files.txt"}`),

	ask("Write the word hello to greeting.txt.", "write_file", `{"path":"greeting.txt","content":"hello"}`),
	ask("Save these lines as list.txt:\neggs\nflour\nsalt", "write_file", `{"path":"list.txt","content":"eggs\nflour\nsalt"}`),
	ask("Save this as config.json:\n"+`{"port": 8080, "debug": false}`, "write_file", `{"path":"config.json","content":"{\"port\": 8080, \"debug\": false}"}`),
	ask("Save this as index.html:\n"+`<p class="note">Café open</p>`, "write_file", `{"path":"index.html","content":"<p class=\"note\">Café open</p>"}`),
	ask("Save this as greet.py:\ndef greet(name):\n    print(\"Hello, \" + name)\n\nfor name in [\"Ana\", \"Bo\"]:\n    greet(name)", "write_file",
		`{"path":"greet.py","content":"def greet(name):\n    print(\"Hello, \" + name)\n\nfor name in [\"Ana\", \"Bo\"]:\n    greet(name)"}`),
	ask("Save this as notice.txt:\nThe office is closed on Friday while the heating is replaced. Take your laptop home on Thursday, and ring the front desk if you need anything from your locker.",
		"write_file", `{"path":"notice.txt","content":"The office is closed on Friday while the heating is replaced. Take your laptop home on Thursday, and ring the front desk if you need anything from your locker."}`),

	ask(`Email ana@example.com with the subject "Lunch" and the body "See you at noon."`, "send_email",
		`{"to":["ana@example.com"],"subject":"Lunch","body":"See you at noon."}`),
	ask(`Email bo@example.com and cy@example.com. Subject: "Release". Body: "Version 2.1 ships on Monday. Please merge your changes by Friday evening."`, "send_email",
		`{"to":["bo@example.com","cy@example.com"],"subject":"Release","body":"Version 2.1 ships on Monday. Please merge your changes by Friday evening."}`),

	ask("Order 3 of SKU A-100, by express.", "place_order", `{"items":[{"sku":"A-100","quantity":3}],"express":true}`),
	ask("Order two of SKU B-7 and one of SKU C-22, not by express.", "place_order",
		`{"items":[{"sku":"B-7","quantity":2},{"sku":"C-22","quantity":1}],"express":false}`),
	ask("Place one express order for these SKUs: 5 of D-1, 12 of E-30, 1 of F-9 and 4 of G-44.", "place_order",
		`{"items":[{"sku":"D-1","quantity":5},{"sku":"E-30","quantity":12},{"sku":"F-9","quantity":1},{"sku":"G-44","quantity":4}],"express":true}`),
}
