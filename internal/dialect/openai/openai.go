// Package openai holds what Chat Completions and Responses have in common.
package openai

import (
	"net/url"
	"strings"

	"github.com/wholecall/wholecall/internal/text/rawjson"
)

// Retarget returns the path and body that ask another model. Azure also names it in the path, as a deployment.
func Retarget(path string, body []byte, model string) (string, []byte) {
	if before, rest, ok := strings.Cut(path, "/deployments/"); ok {
		_, after, _ := strings.Cut(rest, "/")
		path = before + "/deployments/" + url.PathEscape(model) + "/" + after
	}
	return path, rawjson.Value(body).With("model", model)
}
