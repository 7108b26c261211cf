import { ask, job, latest } from "./api.js";
import { answers, button, card, choice, h, image, note, percent, row, slider, status } from "./controls.js";
import { pad } from "./drawing.js";
import { classOf, offerClasses, picker } from "./picker.js";

export const hint = "Paint over the object, or swap its background, and see which of the two the model really needs.";

export async function open(room) {
  let [chosen, strokes, swap] = [null, [], null];
  const [photo, heat] = [image("The photo as the model sees it"), image("Where the evidence lies")];
  const [bars, verdict, caption] = [answers("Probabilities"), status(), status()];
  const backgrounds = h("div", { className: "backgrounds" });
  const edit = () => ({ ...chosen, strokes, swap, brush: brush.value, paint: paint.value });

  const predict = latest(async () => {
    const found = await ask("inspect/predict", edit());
    photo.src = found.picture;
    bars.show(found.answers);
    verdict.textContent = `The model says ${found.answers[0].label}.`;
  });
  const explain = latest(async (signal) => {
    heat.classList.add("stale");
    const found = await job("inspect/explain", { ...edit(), method: method.value, target: classOf(target) }, signal);
    show(
      found.picture,
      `${found.empty ? "No evidence" : "The evidence"} for ${found.target} (${percent(found.probability)}).`,
    );
  });
  const refresh = () => Promise.all([predict(), explain()]);

  function show(picture, text) {
    heat.src = picture;
    heat.classList.remove("stale");
    caption.textContent = text;
  }

  async function findBackgrounds() {
    const asked = chosen;
    const found = await job("inspect/cutout", asked);
    if (asked !== chosen) return;
    backgrounds.replaceChildren(...found.backgrounds.map(({ title, picture }, background) => {
      const use = () => (swap = { cutout: found.cutout, background }, refresh());
      return Object.assign(button(image(`Background: ${title}`, picture), use, "tile"), { title });
    }));
  }

  const dream = button("Dream", async () => {
    const found = await job("inspect/dream", edit());
    show(found.picture, `What the layer ${found.layer} dreams into it.`);
  });
  const brush = slider("Brush", { min: 0.05, max: 0.5, step: 0.05, value: 0.2, show: percent }, refresh);
  const paint = choice("Paint with", [["erase", "its surroundings"], "grey", "black", "white"], refresh);
  const [method, target] = [choice("Method", [], explain), choice("Class", [], explain)];
  const surface = pad("The photo, to paint on", photo, {
    down: (place) => (strokes.push([place]), refresh()),
    move: (place) => (strokes.at(-1).push(place), refresh()),
  });
  const undo = button("Undo all", () => ([strokes, swap] = [[], null], refresh()));

  const photos = await picker(room, (next, about) => {
    if (next.model !== chosen?.model) {
      method.offer(about.methods);
      method.value = about.method;
      offerClasses(target, about, "the predicted one");
      dream.hidden = !about.gradients;
    }
    [chosen, strokes, swap] = [next, [], null];
    backgrounds.replaceChildren();
    return refresh();
  });
  room.append(
    card("Edit", surface, brush, row(paint, undo)),
    card("Evidence", heat, caption, row(method, target), row(dream)),
    card(
      "Answer",
      bars,
      verdict,
      row(button("Swap the background", findBackgrounds, "main")),
      backgrounds,
      note("A heat map is a hint. An edit that moves the answer is a test."),
    ),
    photos.element,
  );
  await photos.start();
}
