// What the drivers share: the tool, the idle timer, and how an error is shown.
import { appendFileSync } from "node:fs";
import { Agent, setGlobalDispatcher } from "undici";

// Node's fetch gives up after 300 s without a byte of the body. The tests shorten that.
setGlobalDispatcher(new Agent({ bodyTimeout: Number(process.env.IDLE_MS) }));

export const prompt = "Write the file.";
export const description = "Writes a file.";
export const maxTurns = 6;

export const schema = /** @type {const} */ ({
  type: "object",
  properties: { filePath: { type: "string" }, content: { type: "string" } },
  required: ["filePath", "content"],
});

/**
 * Appends, so that a call that runs twice shows in the file.
 * @param {{filePath: string, content?: string}} input
 * @returns {string}
 */
export function write(input) {
  appendFileSync(input.filePath, input.content ?? "");
  return "written";
}

/**
 * Prints a loop's last words, or its error and that error's causes.
 * @param {() => Promise<string>} loop
 * @returns {Promise<void>}
 */
export async function report(loop) {
  try {
    console.log(await loop());
  } catch (error) {
    for (let e = /** @type {any} */ (error); e; e = e.cause) {
      console.error(e.message ?? JSON.stringify(e));
    }
    process.exitCode = 1;
  }
}
