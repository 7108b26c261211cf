import { ask, job, latest } from "./api.js";
import { answers, button, card, choice, figure, h, image, note, percent, row, slider, status } from "./controls.js";
import { pad } from "./drawing.js";
import { classOf, offerClasses, picker } from "./picker.js";

export const hint = "Raise the budget until the answer flips; then drag the sticker, and let the search do better.";

export async function open(room) {
  let [chosen, classes, sticker, shift, grip] = [null, [], null, [0, 0], null];
  const pictures = { original: image("The photo"), change: image("The change"), changed: image("The changed photo") };
  const [attacked, outcome] = [answers("Probabilities after the attack"), status()];
  const [worn, seen] = [image("The photo with the sticker"), image("The camera's view")];
  const [viewed, result] = [answers("Probabilities with the sticker"), status()];

  const attack = latest(async (signal) => {
    const found = await job("break/attack", { ...chosen, levels: budget.value }, signal);
    for (const [name, picture] of Object.entries(pictures)) picture.src = found[name];
    attacked.show(found.answers);
    const [before, after] = [found.before[0].label, found.answers[0].label];
    outcome.textContent = found.fooled
      ? `Fooled: ${before} has become ${after}.`
      : `It holds: the model still says ${before}.`;
  });
  const view = latest(async () => {
    const scene = { sticker, shift, area: area.value, angle: angle.value, distance: distance.value };
    const found = await ask("break/view", { ...chosen, ...scene });
    [worn.src, seen.src] = [found.worn, found.seen];
    viewed.show(found.answers);
  });

  function forget() {
    [sticker, shift, result.textContent] = [null, [0, 0], "This sticker has random colours."];
    return view();
  }

  const search = button("Search for a sticker", async () => {
    const asked = chosen;
    const found = await job("break/search", { ...asked, area: area.value, target: classOf(target) });
    if (asked !== chosen) return;
    [sticker, shift] = [found.sticker, [0, 0]];
    await view();
    result.textContent = `Where the search put it, it is called ${classes[found.target]} in ${
      percent(found.success)
    } of simulated views.`;
  }, "main");
  const budget = slider("Budget", { min: 0, max: 64, value: 8, show: (levels) => `${levels}/255` }, attack);
  const area = slider("Sticker's size", { min: 0.02, max: 0.3, step: 0.02, value: 0.1, show: percent }, forget);
  const angle = slider("Angle", { min: 0, max: 60, step: 5, value: 0, show: (x) => `${x}°` }, view);
  const distance = slider("Distance", { min: 1, max: 6, step: 0.5, value: 1, show: (x) => `${x}×` }, view);
  const target = choice("Make it say", [], () => {});
  const surface = pad("The sticker, to drag", worn, {
    down: (place) => (grip = place.map((x, i) => x - shift[i])),
    move: (place) => (shift = place.map((x, i) => Math.min(Math.max(x - grip[i], -1), 1)), view()),
  });

  const photos = await picker(room, (next, about) => {
    [chosen, classes, search.hidden] = [next, about.classes, !about.gradients];
    offerClasses(target, about, "the runner-up");
    return Promise.all([attack(), forget()]);
  });
  const strip = (...figures) => h("div", { className: "strip" }, ...figures);
  room.append(
    card(
      "An invisible change",
      strip(
        figure(pictures.original, "photo"),
        figure(pictures.change, "+ change, amplified"),
        figure(pictures.changed, "= result"),
      ),
      budget,
      attacked,
      outcome,
      note("The budget is the most that any pixel may change."),
    ),
    card(
      "A sticker",
      strip(
        figure(surface, "drag the sticker"),
        figure(seen, "the camera's view"),
        h("div", {}, area, angle, distance),
      ),
      viewed,
      row(target, search),
      result,
    ),
    photos.element,
  );
  await photos.start();
}
