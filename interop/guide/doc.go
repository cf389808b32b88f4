// Package guide shows how a Go program uses wholecall with the official OpenAI and Anthropic SDKs.
// It is a module of its own, so its examples can use nothing but the public API. Each runs against
// a provider from package wholecalltest that goes wrong on purpose.
package guide
