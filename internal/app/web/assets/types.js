// The JSON that the routes under api/ answer with. This file holds only types, and is never loaded.

/** @import { Outcome } from "./outcomes.js" */

/**
 * @typedef {object} Overview
 * @property {boolean} journal whether it is on; if not, nothing else is set
 * @property {boolean} empty whether it holds no turn of any age
 * @property {string[]} [prefixes] of the routes, if it is empty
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
/** @typedef {{turns: Row[], next?: string, previous?: string}} Page */

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} start
 * @property {number} duration_ns
 * @property {string[]} [models]
 * @property {string[]} [upstreams]
 * @property {Outcome} outcome
 * @property {number} status
 * @property {number} attempts
 * @property {string[]} [faults]
 * @property {string[]} [tools]
 */

/**
 * @typedef {object} Telling one turn in words
 * @property {string} id
 * @property {Outcome} outcome
 * @property {string} start
 * @property {string} meaning
 * @property {string[]} facts
 * @property {Finding[]} [request]
 * @property {Scene[]} [attempts]
 * @property {Scene} client
 * @property {string[]} summary
 * @property {string[]} [notes]
 */

/**
 * @typedef {object} Scene one response
 * @property {string} [upstream]
 * @property {string[]} facts
 * @property {boolean} [discarded]
 * @property {string[]} [lines]
 * @property {Finding[]} [findings]
 * @property {Piece[]} [text]
 * @property {Call[]} [calls]
 * @property {Piece[]} [end] the last bytes that came, if a fault lies there
 * @property {string} [message]
 * @property {string} body names its raw bytes
 * @property {number} [bytes]
 */

/**
 * @typedef {object} Call
 * @property {string} id
 * @property {string} name
 * @property {number} bytes
 * @property {Piece[]} [arguments]
 * @property {Piece[][]} [copies] the arguments, wherever the reply gives them differently
 * @property {string} [fault] the label of a mark on the whole call
 * @property {string} [id_fault]
 * @property {string} [name_fault]
 */

/** @typedef {{kind: string, origin: "provider" | "model" | "client" | "guard", remedy?: string, place?: string, detail?: string}} Finding */
/** @typedef {{kind: "text" | "damage" | "cut" | "gap", text?: string, bytes?: number, fault?: string}} Piece */

/** @typedef {{turn: string, start: string, model: string, attempt: number, tool: string, bytes: number, preview: string}} HeldCall */
/** @typedef {{id: string, start: string, model: string, attempt: number, stream: boolean}} OpenTurn */
/** @typedef {{calls: HeldCall[], total: number, waiting: OpenTurn[], waiting_total: number, now: string}} Held */

export {};
