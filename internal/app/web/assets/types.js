// The JSON that the routes under api/ answer with. This file holds only types, and is never loaded.

/** @import { Outcome } from "./outcomes.js" */

/**
 * @typedef {object} Overview
 * @property {boolean} journal whether it is on; if not, nothing else is set
 * @property {boolean} empty whether it holds no turn of any age
 * @property {number} dropped turns that this proxy could not store
 * @property {Stats} stats
 * @property {Bucket[]} buckets
 * @property {Rankings} rankings
 */

/**
 * @typedef {object} Stats each list has the most faulty first
 * @property {number} turns
 * @property {number} faulty
 * @property {number} saved
 * @property {number} refused
 * @property {number} failed
 * @property {number} saved_tokens
 * @property {number} wasted_tokens
 * @property {number} wasted_ns
 * @property {Rank[] | null} outcomes
 * @property {Rank[] | null} faults
 * @property {Rank[] | null} upstreams
 * @property {Rank[] | null} models
 * @property {Rank[] | null} tools
 */

/** @typedef {{start: string, outcomes: Record<string, number> | null}} Bucket */
/** @typedef {{name: string, turns: number, faulty: number, failed: number, unrated: number}} Rank */
/** @typedef {Record<"model" | "upstream" | "tool", {worst: Rank[], total: number}>} Rankings */
/** @typedef {{first: number, last: number, total: number}} Count */
/** @typedef {{turns: Row[], next?: string}} Page */

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} start
 * @property {number} duration_ns
 * @property {string} model
 * @property {string} upstream
 * @property {Outcome} outcome
 * @property {number} status
 * @property {number} attempts
 * @property {string[]} [faults]
 * @property {string[]} [tools]
 */

/**
 * @typedef {object} Detail
 * @property {Report} turn
 * @property {number} wasted_tokens
 * @property {number} wasted_ns
 * @property {Reading[]} [responses] one for each attempt, if the bytes were kept
 * @property {Reading} [sent]
 * @property {boolean} [redacted]
 * @property {number} saved_tokens
 * @property {string} meaning
 * @property {string[]} [changes] one for each attempt
 * @property {Fault["origin"][]} [origins] one for each fault
 */

/**
 * @typedef {object} Report
 * @property {string} id
 * @property {string} start
 * @property {number} duration_ns
 * @property {string} dialect
 * @property {string} model
 * @property {boolean} stream
 * @property {Outcome} outcome
 * @property {number} status
 * @property {string} [message]
 * @property {Fault[]} [faults]
 * @property {{id: string, name: string, bytes: number}[]} [calls]
 * @property {Attempt[]} [attempts]
 * @property {string[]} [warnings]
 */

/**
 * @typedef {object} Fault
 * @property {string} kind
 * @property {"provider" | "model" | "client" | "guard"} origin
 * @property {number} attempt
 * @property {string} [tool]
 * @property {string} [detail]
 * @property {string} [path]
 * @property {boolean} [mended]
 * @property {boolean} [lossy]
 */

/**
 * @typedef {object} Attempt
 * @property {number} duration_ns
 * @property {string} upstream
 * @property {number} status
 * @property {string} ending
 * @property {string} [reason]
 * @property {string} [model] if it is not the client's
 * @property {number} [input_tokens]
 * @property {number} [output_tokens]
 * @property {boolean} [estimated]
 * @property {boolean} [discarded]
 */

/**
 * @typedef {object} Reading one response body, decoded
 * @property {number} bytes
 * @property {boolean} [clipped]
 * @property {string} [problem] why it could not be decoded
 * @property {Part[]} [text]
 * @property {Call[]} [calls]
 * @property {string} [end_fault] the label of a mark where the body stops
 */

/**
 * @typedef {object} Call
 * @property {string} id
 * @property {string} name
 * @property {number} bytes
 * @property {string} [raw_name] as it came
 * @property {Part[] | null} [arguments]
 * @property {string} [fault] the label of a mark on the whole call
 * @property {string} [id_fault]
 * @property {string} [name_fault]
 */

/** @typedef {{kind: "text" | "damage" | "cut" | "gap", text?: string, bytes?: number, fault?: string}} Part */

/** @typedef {{turn: string, start: string, model: string, attempt: number, tool: string, bytes: number, preview: string}} HeldCall */
/** @typedef {{id: string, start: string, model: string, attempt: number, stream: boolean}} OpenTurn */
/** @typedef {{calls: HeldCall[], total: number, waiting: OpenTurn[], waiting_total: number, now: string}} Held */

export {};
