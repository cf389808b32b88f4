package main

import (
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/wholecall/wholecall"
	"github.com/wholecall/wholecall/wholecalltest"
)

const request = `{"model":"m","messages":[{"role":"user","content":"Go"}],"tools":[{"type":"function",
	"function":{"name":"read","parameters":{"required":["path"],"properties":{"path":{"type":"string"}}}}}]}`

func main() {
	upstream := &wholecalltest.Upstream{Faults: wholecalltest.Sequence(wholecalltest.Truncated)}
	server := upstream.Start()
	defer server.Close()

	client := &http.Client{Transport: &wholecall.Transport{}}
	response, err := client.Post(server.URL+"/v1/chat/completions", "application/json", strings.NewReader(request))
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	fmt.Println(response.StatusCode, response.Header.Get(wholecall.OutcomeHeader), "after", upstream.Count(), "requests")
}
