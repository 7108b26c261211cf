// Requests to the library, long jobs, and the one rule by which their results are shown.

import { button, h } from "./controls.js";

const { document } = globalThis;
const messages = document.querySelector("#messages");
const identity = {
  Authorization: `token ${new URLSearchParams(location.search).get("token")}`,
  "X-Tab": crypto.randomUUID(),
};
const running = new Map(); // jobs, by their request

class Refused extends Error {}
class Cancelled extends Error {}

/** Shows an error or a cancellation, with a way to `retry`. Returns its line, or null for a fault of our own. */
export function complain(error, retry) {
  if (!(error instanceof Refused || error instanceof Cancelled)) return null;
  const refused = error instanceof Refused;
  const line = h("p", { className: "told", role: refused ? "alert" : "note" }, h("span", {}, error.message));
  // One cause may have stopped several results, and only the last message shows.
  line.retries = [...(messages.querySelector(".told")?.retries ?? []), retry].filter(Boolean);
  if (retry) line.append(button("Try again", () => (line.remove(), line.retries.forEach((each) => each()))));
  line.append(button("Close", () => line.remove()));
  if (refused || retry) {
    messages.querySelector(".told")?.remove();
    messages.append(line);
  }
  return line;
}

export async function ask(path, content = {}) {
  const [body, kind] = content instanceof Blob ? [content, "application/octet-stream"] : [JSON.stringify(content)];
  const headers = { ...identity, "Content-Type": kind ?? "application/json" };
  const response = await fetch(`api/${path}`, { method: "POST", body, headers }).catch(() => {
    throw new Refused("glassnet does not answer. Start it again in the terminal, and open the address that it prints.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Refused(answer.error ?? "This is a fault in glassnet. The terminal has the details.");
  return answer;
}

/** Runs a long job, with its progress and a button that cancels it. So does `signal`. The same job, asked for again
 * while it runs, is not started twice. */
export function job(path, content, signal) {
  const key = JSON.stringify([path, content]);
  if (!running.has(key)) running.set(key, followed(path, content, signal).finally(() => running.delete(key)));
  return running.get(key);
}

async function followed(path, content, signal) {
  let state = await ask(path, content);
  let cancelled = false;
  const [doing, bar] = [h("span"), h("progress", { ariaLabel: "Progress" })];
  const line = h("p", { className: "job" }, doing, bar, button("Cancel", () => (cancelled = true)));
  try {
    while (state.status === "running") {
      if (!line.isConnected) messages.append(line);
      doing.textContent = state.doing;
      if (state.share === null) bar.removeAttribute("value");
      else bar.value = state.share;
      const stop = cancelled || signal?.aborted;
      state = await ask(`jobs/${state.job}${stop ? "/cancel" : ""}`);
      if (stop && cancelled) break; // a download may hang, and never notice
    }
  } finally {
    line.remove();
  }
  if (cancelled || state.status === "cancelled") {
    throw Object.assign(new Cancelled("Cancelled."), { byUser: cancelled });
  }
  if (state.status === "failed") throw new Refused(state.error);
  return state.result;
}

/** `work`, never twice at once. A call during a run aborts its signal, and is answered by one more run. An error stays
 * on the page until the next run. */
export function latest(work) {
  let [current, told, stopped] = [null, null, false];
  return async function run() {
    if (current) return current.abort();
    do {
      [current, stopped] = [new AbortController(), false];
      told?.remove();
      await work(current.signal).catch((error) => {
        stopped = error.byUser;
        if ((stopped || !current.signal.aborted) && !(told = complain(error, error.retry ?? run))) reportError(error);
      });
    } while (current.signal.aborted && !stopped);
    current = null;
  };
}

/** A result that is tied to its inputs: its `parts` show only while `inputs()` are those that `work` was given.
 * After Cancel or an error its own `controls` go back to where they were, and so the result before shows again.
 * Returns what renews it. */
export function tied({ inputs, work, show, parts, controls = [] }) {
  let [shown, settings, coming] = [null, null, null];
  const now = () => JSON.stringify(inputs());
  const set = (values) => values.forEach((value, i) => (controls[i].value = value));
  const check = () => parts.forEach((part) => part.classList.toggle("stale", shown !== now()));
  const run = latest(async (signal) => {
    const [asked, values] = [now(), controls.map((control) => control.value)];
    coming = { asked, signal };
    try {
      const found = await work(JSON.parse(asked), signal);
      if (asked !== now()) return;
      [shown, settings] = [asked, values];
      show(found);
    } catch (error) {
      const meant = controls.map((control) => control.value);
      if (settings && (error.byUser || !signal.aborted)) set(settings);
      throw Object.assign(error, { retry: () => (set(meant), renew()) });
    } finally {
      coming = null;
      check();
    }
  });
  function renew() {
    check();
    if (coming?.asked !== now() || coming.signal.aborted) return run();
  }
  for (const part of parts) part.classList.add("stale");
  return renew;
}
