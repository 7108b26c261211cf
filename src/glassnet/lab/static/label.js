// Labelling new images: one key a class.

import { ask, complain } from "./api.js";
import { button, card, h, image, note, row, status } from "./controls.js";

const { document } = globalThis;
const KEYS = "1234567890abcdefghijklmnopqrstuvwxyz";

const { classes, file, ...first } = await ask("label/start");
const [photo, name, progress] = [image("The image to label"), note(), status()];
const [skipped, steps] = [new Set(), []]; // each step is a skipped image, or null for an answer
let [state, current, busy] = [first, null, false];

/** One action at a time, so that a key never labels an image that is not yet on the screen. */
const action = (work) => async () => {
  if (busy) return;
  busy = true;
  try {
    await work();
  } catch (error) {
    if (!complain(error)) throw error;
    await ask("label/state").then((found) => show(found), (error) => complain(error));
  } finally {
    busy = false;
  }
};

async function show(found, wanted = found.waiting.find((each) => !skipped.has(each))) {
  [state, current] = [found, null];
  if (wanted !== undefined) {
    const answer = await ask("label/photo", { image: wanted }).catch((error) => void complain(error));
    if (!answer) return show(found, (skipped.add(wanted), undefined));
    photo.src = answer.picture;
    await photo.decode();
    current = wanted;
  }
  const [left, done] = [state.waiting.length, state.total - state.waiting.length];
  photo.hidden = current === null;
  name.textContent = current ?? "Stop the command with Ctrl-C; it says what to run next.";
  progress.textContent = `${done} of ${state.total} labelled, and saved in ${file}.` +
    (current === null && left ? ` ${left} skipped.` : "");
  for (const control of [...choices, skip, search]) control.disabled = current === null;
  undo.disabled = !state.undoable && !steps.length;
  document.querySelector("h2").textContent = current === null ? "Done" : "Which class is this?";
  again.hidden = current !== null || !left;
}

const give = (label) =>
  action(async () => {
    if (!current) return;
    const found = await ask("label/answer", { image: current, label });
    steps.push(null);
    await show(found);
  });
const choices = classes.slice(0, KEYS.length).map(({ name, example }, label) => {
  const choice = button(h("kbd", {}, KEYS[label]), give(label), "class");
  choice.append(...(example ? [image("", example)] : []), h("span", {}, name));
  return choice;
});
const search = h("input", { placeholder: "Type a class, then Enter", hidden: classes.length <= KEYS.length });
search.ariaLabel = "Class";
search.setAttribute("list", "classes");
search.onkeydown = (event) => {
  const label = classes.findIndex((each) => each.name === search.value);
  if (event.key === "Enter" && label >= 0) give(label)().then(() => ((search.value = ""), search.focus()));
};
const skip = button(
  "Skip (Space)",
  action(() => current && show(state, (skipped.add(current), steps.push(current), undefined))),
);
const undo = button(
  "Undo (Backspace)",
  action(async () => {
    const last = steps.pop();
    if (last) return show(state, (skipped.delete(last), last));
    const found = await ask("label/undo");
    await show(found, found.image);
  }),
);
const again = button("Show the skipped ones again", action(() => (skipped.clear(), steps.splice(0), show(state))));

document.onkeydown = (event) => {
  if (event.target === search || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = { " ": skip, Backspace: undo }[event.key] ??
    (event.key.length === 1 ? choices[KEYS.indexOf(event.key.toLowerCase())] : null);
  if (!control) return;
  event.preventDefault();
  document.activeElement.blur(); // or Space would press the button that was clicked last, too
  control.click();
};

document.querySelector("main").replaceChildren(
  card("Which class is this?", photo, name),
  card(
    "Classes",
    progress,
    search,
    h("datalist", { id: "classes" }, ...classes.map((each) => h("option", { value: each.name }))),
    h("div", { className: "classes" }, ...choices),
    row(skip, undo, again),
    note("The small pictures are from the old data. Skip an image that you are not sure of."),
  ),
);
await action(() => show(first))();
