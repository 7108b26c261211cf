import { ask, job, tied } from "./api.js";
import { answers, button, card, choice, h, image, note, percent, row, slider, status } from "./controls.js";
import { pad } from "./drawing.js";
import { classChoice, picker } from "./picker.js";

export const hint = "Paint over the object, or swap its background, and see which of the two the model really needs.";

const METHODS = {
  "saliency": "The gradient at each pixel. Fast, and noisy.",
  "smoothgrad": "The gradient, averaged over noisy copies.",
  "integrated-gradients": "Each pixel's share of the score, on the way from a blank image.",
  "guided-backprop": "Sharp edges, which say little about the model.",
  "grad-cam": "A late layer's maps, weighted by their mean gradient.",
  "grad-cam++": "Grad-CAM, weighted for several objects of one class.",
  "hires-cam": "A late layer's maps, times their gradient at each place.",
  "layer-cam": "A layer's maps, times their positive gradients.",
  "score-cam": "Each map is tried as a mask. No gradients, and slow.",
  "occlusion": "What the score loses when a square is hidden.",
  "rise": "The average of many random masks, weighted by the score.",
  "lime": "A linear model, fitted to hiding the photo's regions.",
};

export async function open(room) {
  let [chosen, strokes, pens, swap, dreaming] = [null, [], [], null, false];
  const [photo, heat] = [image("The photo as the model sees it"), image("Where the evidence lies")];
  const [bars, verdict, caption, about] = [answers("Probabilities"), status(), status(), note()];
  const backgrounds = h("div", { className: "backgrounds" });
  const edit = () => ({ ...chosen, strokes, pens, swap });
  const mode = {
    get value() {
      return dreaming;
    },
    set value(next) {
      dreaming = next;
      predict();
    },
  };
  const refresh = () => (dreaming = false, chosen && Promise.all([predict(), explain()]));
  const method = choice("Method", [], refresh);
  const target = classChoice("Class", "the predicted one", refresh);

  function answer(found, of = "") {
    bars.show(found.answers);
    verdict.textContent = `The model says ${found.answers[0].label}${of}.`;
  }

  const predict = tied({
    inputs: edit,
    work: (asked) => ask("inspect/predict", asked),
    show: (found) => (photo.src = found.picture, photo.classList.remove("stale"), answer(found)),
    parts: [bars, verdict],
  });

  const explain = tied({
    inputs: () => (dreaming ? edit() : { ...edit(), method: method.value, target: target.index() }),
    work: (asked, signal) => job(asked.method ? "inspect/explain" : "inspect/dream", asked, signal),
    controls: [method, target, mode],
    parts: [heat, caption, about],
    show(found) {
      heat.src = found.picture;
      about.textContent = dreaming ? "" : METHODS[method.value] ?? "";
      caption.textContent = dreaming
        ? `What the layer ${found.layer} dreams into it.`
        : `${found.empty ? "No evidence" : "The evidence"} for ${found.target} (${percent(found.probability)}).`;
      if (dreaming) answer(found, " of the dream");
    },
  });

  const cutOut = tied({
    inputs: () => chosen,
    work: (asked) => job("inspect/cutout", asked),
    parts: [backgrounds],
    show: (found) =>
      backgrounds.replaceChildren(...found.backgrounds.map(({ title, picture }, background) => {
        const use = () => (swap = { cutout: found.cutout, background }, refresh());
        return Object.assign(button(image(`Background: ${title}`, picture), use, "tile"), { title });
      })),
  });

  const dream = button("Dream", () => dreaming || (dreaming = true, explain()));
  const brush = slider("Brush", { min: 0.05, max: 0.5, step: 0.05, value: 0.2, show: percent }, () => {});
  const paint = choice("Paint with", [["erase", "its surroundings"], "grey", "black", "white"], () => {});
  const surface = pad("The photo, to paint on", photo, {
    down: (place) => (strokes.push([place]), pens.push([brush.value, paint.value]), refresh()),
    move: (place) => (strokes.at(-1)?.push(place), refresh()),
  });
  const undo = button("Undo all", () => ([strokes, pens, swap] = [[], [], null], refresh()));

  const photos = await picker(room, (next, model) => {
    if (next.model !== chosen?.model) {
      method.offer(model.methods);
      method.value = model.method;
      target.take(model);
      dream.hidden = !model.gradients;
    }
    [chosen, strokes, pens, swap] = [next, [], [], null];
    backgrounds.replaceChildren();
    photo.classList.add("stale"); // but not for a stroke, which needs it in sight
    refresh();
  });
  room.append(
    card("Edit", surface, photos.opened, brush, row(paint, undo)),
    card("Evidence", heat, caption, row(method, target, target.search), about, row(dream)),
    card(
      "Answer",
      bars,
      verdict,
      row(button("Swap the background", () => chosen && cutOut(), "main")),
      backgrounds,
      note("A heat map is a hint. An edit that moves the answer is a test."),
    ),
    photos.element,
  );
  await photos.start();
}
