// Package agents drives real clients through the proxy. Run "npm ci" in this folder first.
//
// The npm packages openai, @anthropic-ai/sdk and ai, and the programs opencode and codex, are set up by
// their snippets in docs/clients.md. Claude Code, Codex, Gemini CLI, opencode, Cline, Kilo and a Python program
// are also started by plain "wholecall run", some in a terminal, with a mock on loopback that answers under the providers' own names.
package agents
