// Package openai tests wholecall against the official OpenAI Go SDK.
package openai
