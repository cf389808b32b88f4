import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { description, maxTurns, prompt, schema, write } from "./task.mjs";

/**
 * The SDK's tool runner, which unguarded runs a cut call without its last field. The server keeps the conversation, as a thread.
 * @param {import("@anthropic-ai/sdk").default} client
 * @returns {Promise<string>}
 */
export async function messages(client) {
  const runner = client.beta.messages.toolRunner({
    model: "m",
    max_tokens: 4000,
    max_iterations: maxTurns,
    stream: true,
    messages: [{ role: "user", content: prompt }],
    tools: [betaTool({ name: "write", description, inputSchema: schema, run: write })],
  });
  let text = "";
  for await (const stream of runner) {
    text = (await stream.finalMessage()).content.map((block) => (block.type === "text" ? block.text : "")).join("");
  }
  return text;
}
