// Package aws holds what Bedrock's two dialects share: its paths and its errors.
package aws

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/wholecall/wholecall/internal/core"
	"github.com/wholecall/wholecall/internal/dialect/apierr"
	"github.com/wholecall/wholecall/internal/text/rawjson"
	"github.com/wholecall/wholecall/internal/wire/frame"
)

// ReadException reads a frame of kind Failure.
func ReadException(f frame.Frame) core.Ending {
	end := apierr.Read(f.Data.With("__type", f.Name))
	switch strings.ToLower(f.Name) {
	case "validationexception", "accessdeniedexception", "resourcenotfoundexception":
		if end.Fault == core.InBandError {
			end.Class = core.Rejected
		}
	}
	return end
}

// AppendFailure appends an exception. The SDKs report nothing for a connection that is merely broken.
func AppendFailure(dst []byte, f core.Failure) []byte {
	name := exceptionName(f)
	exception := frame.Frame{Kind: frame.Failure, Name: strings.ToLower(name[:1]) + name[1:], Data: payload(f)}
	return new(frame.AWS).Append(dst, exception)
}

// ErrorBody returns f as the body of an HTTP error, and names its type in h.
func ErrorBody(h http.Header, f core.Failure) []byte {
	h.Set("X-Amzn-Errortype", exceptionName(f))
	return payload(f)
}

// payload keeps the other fields of a provider's exception. Its type goes in a header.
func payload(f core.Failure) rawjson.Value {
	return rawjson.Value(f.Provider).Without("__type").With("message", f.Message)
}

// typeName finds the bare name in a type, which may have a namespace before it and a URL after it.
var typeName = regexp.MustCompile(`^(?:[\w.]*#)?([A-Za-z]\w{0,99})(?::|$)`)

// exceptionName returns a name as HTTP errors spell it. In a stream it starts in lower case.
func exceptionName(f core.Failure) string {
	switch found := typeName.FindStringSubmatch(rawjson.Value(f.Provider).Get("__type").Text()); {
	case found != nil:
		return strings.ToUpper(found[1][:1]) + found[1][1:]
	case f.Retry:
		return "InternalServerException"
	}
	return "ValidationException"
}

// SplitPath returns the model and the action of a path that ends /model/{id}/{action}.
func SplitPath(path string) (model, action string) {
	at := strings.LastIndex(path, "/model/")
	if at < 0 {
		return "", ""
	}
	rest := path[at+len("/model/"):]
	slash := strings.LastIndexByte(rest, '/')
	if slash < 0 {
		return "", ""
	}
	model, err := url.PathUnescape(rest[:slash])
	if err != nil {
		model = rest[:slash]
	}
	return model, rest[slash+1:]
}

// WithModel returns such a path for another model.
func WithModel(path, model string) string {
	_, action := SplitPath(path)
	return path[:strings.LastIndex(path, "/model/")] + "/model/" + url.PathEscape(model) + "/" + action
}
