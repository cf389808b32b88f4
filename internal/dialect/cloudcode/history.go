package cloudcode

import (
	"github.com/wholecall/wholecall/internal/core/history"
	"github.com/wholecall/wholecall/internal/dialect/gemini"
)

// History is how Cloud Code writes a conversation.
var History = history.Within("request", gemini.History)
