// Shows the room that the address names. A room is built on first visit, and keeps its state.

import { ask, complain } from "./api.js";
import { button, h } from "./controls.js";

const { document } = globalThis;
const reported = Boolean(await ask("findings"));
if (reported) document.querySelector("nav").prepend(h("a", { href: "#findings" }, "Findings"));
const links = [...document.querySelectorAll("nav a")];
const rooms = new Map();

async function show() {
  const link = links.find((each) => each.hash === location.hash) ?? links[0];
  const name = link.hash.slice(1);
  for (const each of links) each.ariaCurrent = each === link ? "page" : null;
  for (const [other, room] of rooms) room.hidden = other !== name;
  document.title = `${link.textContent} · glassnet lab`;
  if (rooms.has(name)) return;
  const room = h("section", { className: `room ${name}`, ariaLabel: link.textContent });
  rooms.set(name, room);
  document.querySelector("main").append(room);
  const { hint, open } = await import(`./${name}.js`);
  async function build() {
    room.replaceChildren(h("h1", {}, hint));
    await open(room).catch((error) => {
      if (!complain(error)) throw error;
      room.replaceChildren(h("h1", {}, hint), button("Open this room again", build, "main"));
    });
  }
  await build();
}

addEventListener("unhandledrejection", (event) => {
  if (complain(event.reason)) event.preventDefault();
});
addEventListener("hashchange", show);
show();
