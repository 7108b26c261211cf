// Requests to the library, long jobs, and the messages that both leave.

import { button, h } from "./controls.js";

const { document } = globalThis;
const messages = document.querySelector("#messages");

class Refused extends Error {}
class Cancelled extends Error {}

/** Shows an error that the user is meant to read. Returns false for any other. */
export function complain(error) {
  if (error instanceof Refused) {
    messages.querySelector(".problem")?.remove();
    const line = h("p", { className: "problem", role: "alert" }, h("span", {}, error.message));
    line.append(button("Close", () => line.remove()));
    messages.append(line);
  }
  return error instanceof Refused || error instanceof Cancelled;
}

export async function ask(path, content = {}) {
  const request = content instanceof Blob
    ? { body: content }
    : { body: JSON.stringify(content), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, { method: "POST", ...request }).catch(() => {
    throw new Refused("glassnet does not answer. Start it again in the terminal, and open the address that it prints.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Refused(answer.error ?? "This is a fault in glassnet. The terminal has the details.");
  return answer;
}

/** Runs a long job, with its progress and a button that cancels it. So does `signal`. */
export async function job(path, content, signal) {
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
      state = await ask(`jobs/${state.job}${cancelled || signal?.aborted ? "/cancel" : ""}`);
    }
  } finally {
    line.remove();
  }
  if (state.status === "failed") throw new Refused(state.error);
  if (state.status === "cancelled" || signal?.aborted) throw new Cancelled();
  return state.result;
}

/** `work`, never twice at once. A call during a run aborts its signal, and is answered by one more run. */
export function latest(work) {
  let running = null;
  return async () => {
    if (running) return running.abort();
    do {
      running = new AbortController();
      await work(running.signal).catch((error) => complain(error) || reportError(error));
    } while (running.signal.aborted);
    running = null;
  };
}
