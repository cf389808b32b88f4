// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} n */
export function count(n) {
  return whole.format(n);
}

/** @param {number} n */
export function compact(n) {
  return n < 10_000 ? count(n) : short.format(n);
}

/**
 * @param {number} n
 * @param {string} noun in the singular
 */
export function plural(n, noun) {
  return `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} all
 */
export function percent(part, all) {
  const share = all > 0 ? (100 * part) / all : 0;
  if (share > 0 && share < 0.1) return "<0.1%";
  return share > 99.9 && share < 100 ? ">99.9%" : `${Number(share.toFixed(1))}%`;
}

/** @param {number} n */
export function bytes(n) {
  if (n < 1024) return plural(n, "byte");
  return n < 1024 ** 2 ? `${(n / 1024).toFixed(1)} KiB` : `${(n / 1024 ** 2).toFixed(1)} MiB`;
}

/** @param {number} ns */
export function duration(ns) {
  const ms = Math.round(ns / 1e6);
  if (ms < 1000) return ns > 0 && ms === 0 ? "<1 ms" : `${ms} ms`;
  const s = Math.round(ms / 1000);
  if (s < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  return `${count(Math.floor(s / 3600))} h ${Math.floor(s / 60) % 60} min`;
}

/**
 * Returns the local time of day.
 * @param {string} time
 * @param {"short" | "medium"} timeStyle without or with seconds
 */
export function clock(time, timeStyle = "medium") {
  return new Date(time).toLocaleTimeString([], { timeStyle, hourCycle: "h23" });
}

/** @param {string} time */
export function day(time) {
  return new Date(time).toLocaleDateString([], { month: "short", day: "numeric" });
}

/**
 * Returns the time of day, after the date unless that is today's.
 * @param {string} time
 */
export function moment(time) {
  const today = new Date(time).toDateString() === new Date().toDateString();
  return today ? clock(time) : `${day(time)}, ${clock(time)}`;
}
