import { description, maxTurns, prompt, schema, write } from "./task.mjs";

/**
 * The SDK's own loop over Chat Completions.
 * @param {import("openai").default} client
 * @returns {Promise<string>}
 */
export async function chat(client) {
  const runner = client.chat.completions.runTools(
    {
      model: "m",
      stream: true,
      messages: [{ role: "user", content: prompt }],
      tools: [{ type: "function", function: { name: "write", description, parameters: schema, parse: JSON.parse, function: write } }],
    },
    { maxChatCompletions: maxTurns },
  );
  return (await runner.finalContent()) ?? "";
}

/**
 * A loop over the Responses stream helper, which throws on any flaw in ids and indexes.
 * @param {import("openai").default} client
 * @returns {Promise<string>}
 */
export async function responses(client) {
  /** @type {any[]} */
  const input = [{ role: "user", content: prompt }];
  for (let turn = 0; turn < maxTurns; turn++) {
    const response = await client.responses
      .stream({ model: "m", store: false, input, tools: [{ type: "function", name: "write", description, parameters: schema, strict: false }] })
      .finalResponse();
    const calls = response.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) {
      return response.output_text;
    }
    input.push(...response.output);
    for (const call of calls) {
      input.push({ type: "function_call_output", call_id: call.call_id, output: write(JSON.parse(call.arguments)) });
    }
  }
  throw new Error("the model never stopped calling tools");
}
