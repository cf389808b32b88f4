// Package agents drives real clients through the proxy: the npm packages openai,
// @anthropic-ai/sdk and ai, and the programs opencode and codex. Each is set up by
// its snippet in docs/clients.md. Run "npm ci" in this folder first.
package agents
