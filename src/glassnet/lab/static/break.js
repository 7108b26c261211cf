import { ask, job, tied } from "./api.js";
import { answers, button, card, figure, h, image, note, percent, row, slider, status } from "./controls.js";
import { pad } from "./drawing.js";
import { classChoice, picker } from "./picker.js";

export const hint = "Raise the budget until the answer flips; then drag the sticker, and let the search do better.";

export async function open(room) {
  let [chosen, classes, best, shift, grip] = [null, [], null, [0, 0], null];
  const pictures = { original: image("The photo"), change: image("The change"), changed: image("The changed photo") };
  const [attacked, outcome] = [answers("Probabilities after the attack"), status()];
  const [worn, seen] = [image("The photo with the sticker"), image("The camera's view")];
  const [viewed, result] = [answers("Probabilities with the sticker"), status()];

  const budget = slider("Budget", { min: 0, max: 64, value: 8, show: (levels) => `${levels}/255` }, () => attack());
  const area = slider("Sticker's size", { min: 0.02, max: 0.3, step: 0.02, value: 0.1, show: percent }, () => view());
  const angle = slider("Angle", { min: 0, max: 60, step: 5, value: 0, show: (x) => `${x}°` }, () => view());
  const distance = slider("Distance", { min: 1, max: 6, step: 0.5, value: 1, show: (x) => `${x}×` }, () => view());
  const target = classChoice("Make it say", "the runner-up", () => {});

  const attack = tied({
    inputs: () => ({ ...chosen, levels: budget.value }),
    work: (asked, signal) => job("break/attack", asked, signal),
    controls: [budget],
    parts: [...Object.values(pictures), attacked, outcome],
    show(found) {
      for (const [name, picture] of Object.entries(pictures)) picture.src = found[name];
      attacked.show(found.answers);
      const [before, after] = [found.before[0].label, found.answers[0].label];
      outcome.textContent = {
        fooled: `Fooled: ${before} has become ${after}.`,
        holds: `It holds: the model still says ${before}.`,
        corrected: `The model was wrong, and the change has made it right: ${before} has become ${after}.`,
        wrong: `The model is wrong without any change: it said ${before}, and now says ${after}.`,
      }[found.outcome];
    },
  });

  // The sticker that the search found is kept, and shown whenever the size is its own.
  const sticker = () => (best?.area === area.value ? best.sticker : null);
  const scene = () => ({ sticker: sticker(), shift, area: area.value, angle: angle.value, distance: distance.value });
  const view = tied({
    inputs: () => ({ ...chosen, ...scene() }),
    work: (asked) => ask("break/view", asked),
    parts: [worn, seen, viewed, result],
    show(found) {
      [worn.src, seen.src, back.hidden] = [found.worn, found.seen, !best || Boolean(sticker())];
      viewed.show(found.answers);
      if (!sticker()) return (result.textContent = "This sticker has random colours.");
      const here = found.answers[0].index === best.target ? "works" : "does not work";
      result.textContent =
        `Where the search put it, it is called ${classes[best.target]} in ${percent(best.success)} ` +
        `of simulated views. In this one, at ${angle.value}° and ${distance.value}×, it ${here}.`;
    },
  });

  function showBest() {
    [area.value, shift, angle.value, distance.value] = [best.area, [0, 0], ...best.view];
    return view();
  }
  const searchFor = tied({
    inputs: () => chosen,
    work(asked, signal) {
      const lock = (locked) =>
        [search, target.search, target.querySelector("select")].forEach((x) => (x.disabled = locked));
      lock(true);
      return job("break/search", { ...asked, area: area.value, target: target.index() }, signal).finally(() =>
        lock(false)
      );
    },
    parts: [],
    show: (found) => (best = found, target.value &&= found.target, showBest()),
  });
  const search = button("Search for a sticker", () => chosen && searchFor(), "main");
  const back = Object.assign(button("Back to the found sticker", showBest), { hidden: true });
  const surface = pad("The sticker, to drag", worn, {
    down: (place) => (grip = place.map((x, i) => x - shift[i])),
    move: (place) => (shift = place.map((x, i) => Math.min(Math.max(x - grip[i], -1), 1)), view()),
  });

  const photos = await picker(room, (next, about) => {
    [chosen, classes, search.hidden, best, shift] = [next, about.classes, !about.gradients, null, [0, 0]];
    target.take(about);
    attack();
    view();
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
      photos.opened,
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
      row(target, target.search, search, back),
      result,
    ),
    photos.element,
  );
  await photos.start();
}
