package wholecalltest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/wholecall/wholecall/internal/testkit/provider"
)

// serveOther answers what agents ask besides turns.
func serveOther(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if strings.HasSuffix(r.URL.Path, "/models") || strings.HasSuffix(r.URL.Path, "/api/tags") {
		fmt.Fprintln(w, `{"object":"list","data":[{"id":"mock","object":"model"}],"models":[{"name":"mock","model":"mock"}]}`)
		return
	}
	w.WriteHeader(http.StatusNotFound)
	message := fmt.Sprintf("%s %s is no turn in a known dialect; try POST /v1/chat/completions", r.Method, r.URL.Path)
	fmt.Fprintf(w, `{"error":{"type":"not_found_error","message":%s}}`+"\n", provider.Quote(message))
}
