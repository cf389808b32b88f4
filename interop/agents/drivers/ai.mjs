import { isStepCount, jsonSchema, streamText, tool } from "ai";
import { description, maxTurns, prompt, schema, write } from "./task.mjs";

/** @typedef {import("@ai-sdk/openai").OpenAIProvider} Provider */

const tools = { write: tool({ description, inputSchema: jsonSchema(schema), execute: write }) };

/**
 * @param {import("ai").LanguageModel} model
 * @param {object} options More options for streamText.
 * @returns {Promise<import("ai").StreamTextResult<any, any, any>>}
 */
async function loop(model, options) {
  const result = streamText({ model, tools, stopWhen: isStepCount(maxTurns), onError() {}, ...options });
  for await (const part of result.fullStream) {
    if (part.type === "error") throw part.error;
    if (part.type === "abort") throw new Error(`aborted: ${part.reason}`);
  }
  return result;
}

/**
 * @param {Provider} provider
 * @returns {Promise<string>}
 */
export async function chat(provider) {
  return (await loop(provider.chat("m"), { prompt })).text;
}

/**
 * Responses are stored, and replayed as item references.
 * @param {Provider} provider
 * @returns {Promise<string>}
 */
export async function responses(provider) {
  return (await loop(provider.responses("m"), { prompt })).text;
}

/**
 * The same, and then one more message from the user.
 * @param {Provider} provider
 * @returns {Promise<string>}
 */
export async function followUp(provider) {
  const first = await loop(provider.responses("m"), { prompt });
  console.log(await first.text);
  const messages = [{ role: "user", content: prompt }, ...(await first.response).messages, { role: "user", content: "Try again." }];
  return (await loop(provider.responses("m"), { messages })).text;
}

/**
 * Chat with the SDK's own timer between chunks.
 * @param {Provider} provider
 * @returns {Promise<string>}
 */
export async function chunkTimer(provider) {
  return (await loop(provider.chat("m"), { prompt, timeout: { chunkMs: Number(process.env.IDLE_MS) } })).text;
}
