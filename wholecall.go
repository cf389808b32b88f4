// Package wholecall guards LLM tool calls. A client gets each call whole, once,
// as the model wrote it, or gets none and is told why.
//
// Text streams live while calls are held until the turn has ended. A call that
// was cut off, doubled or malformed is mended where it has only one reading, and
// otherwise asked for again inside the same response. Damage that leaves valid
// JSON, a fitting schema and a clean finish cannot be seen from outside.
//
// [Transport] guards the requests of an [net/http.Client], and [Proxy] those of
// any program that can be given a base URL. Both understand OpenAI Chat
// Completions and Responses, Anthropic Messages, Gemini and its Interactions, Ollama
// and Bedrock Converse, and forward every other request as it is.
package wholecall
