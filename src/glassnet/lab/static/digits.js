import { ask, job, tied } from "./api.js";
import { answers, button, card, choice, figure, h, image, note, row, status, svg } from "./controls.js";
import { pad } from "./drawing.js";

export const hint = "Draw a digit and follow it through the layers; then click a filter, or rewrite its kernel.";

const SEVEN = [[[0.25, 0.24], [0.74, 0.22], [0.56, 0.5], [0.44, 0.8]]];

export async function open(room) {
  const model = await job("digits");
  let [strokes, kernels, chosen, kernelOf] = [structuredClone(SEVEN), {}, { layer: "conv1", channel: 0 }, 0];
  let fresh = true; // the seven is only an example, and the first stroke replaces it
  const ink = svg("svg", { viewBox: "0 0 1 1", class: "ink", "aria-hidden": true });
  const [seen, bars, verdict] = [image("The drawing as the network sees it"), answers("Probabilities"), status()];
  const [layers, excited, kernelTitle] = [h("div"), h("div", { className: "excited" }), h("h3")];

  const read = tied({
    inputs: () => ({ strokes, kernels }),
    work: (asked) => ask("digits/read", asked),
    parts: [seen, bars, verdict, layers],
    show(found) {
      seen.src = found.input;
      bars.show(found.probabilities.map((probability, digit) => ({ label: String(digit), probability })));
      const digit = found.probabilities.indexOf(Math.max(...found.probabilities));
      const edited = Object.keys(kernels).join(", ");
      verdict.textContent = (strokes.length ? `It reads ${digit}.` : "Nothing is drawn.") +
        (edited && ` Rewritten filters: ${edited}.`);
      if (!layers.children.length) layers.append(...found.layers.flatMap(shelf));
      const maps = found.layers.flatMap((layer) => layer.maps);
      layers.querySelectorAll("img").forEach((picture, i) => (picture.src = maps[i]));
    },
  });

  const excite = tied({
    inputs: () => ({ ...chosen, kernels }),
    work: (asked, signal) => job("digits/filter", asked, signal),
    parts: [excited],
    show({ picture, dead, crops }) {
      const ideal = figure(
        image("The picture that excites it most", picture),
        dead ? "nothing: it is dead" : "its ideal",
      );
      excited.replaceChildren(
        h("h3", {}, `What excites filter ${chosen.channel} of ${chosen.layer}`),
        row(ideal, ...crops.map((crop) => figure(image("A part of a digit that excites it", crop), "from a digit"))),
      );
    },
  });

  function shelf({ name, side, maps }) {
    const tiles = maps.map((_, channel) => {
      const tile = button(image(`Filter ${channel} of ${name}`), () => select(name, channel, tile), "tile");
      tile.ariaPressed = name === chosen.layer && channel === chosen.channel;
      return tile;
    });
    return [h("h3", {}, `${name}: ${maps.length} maps of ${side}×${side}`), h("div", { className: "maps" }, ...tiles)];
  }

  function select(layer, channel, tile) {
    chosen = { layer, channel };
    for (const other of layers.querySelectorAll("button")) other.ariaPressed = other === tile;
    if (layer.endsWith("1")) kernelOf = channel;
    showKernel();
    excite();
  }

  const cells = Array.from({ length: 9 }, (_, i) =>
    h("input", {
      type: "number",
      step: "any",
      ariaLabel: `Kernel, row ${Math.floor(i / 3) + 1}, column ${i % 3 + 1}`,
      oninput: () => setKernel([0, 3, 6].map((at) => cells.slice(at, at + 3).map((cell) => cell.valueAsNumber || 0))),
    }));
  const preset = choice("Set it to", ["learned", ...Object.keys(model.named), ["own", "my own"]], () => {
    if (preset.value !== "own") setKernel(model.named[preset.value]);
    showKernel();
  });

  function setKernel(kernel) {
    if (kernel) kernels[kernelOf] = kernel;
    else delete kernels[kernelOf];
    nameKernel();
    read();
    excite();
  }

  function nameKernel() {
    const named = Object.keys(model.named).find((name) => model.named[name] === kernels[kernelOf]);
    preset.value = kernels[kernelOf] ? named ?? "own" : "learned";
  }

  function showKernel() {
    (kernels[kernelOf] ?? model.kernels[kernelOf]).flat().forEach((value, i) => (cells[i].value = +value.toFixed(2)));
    kernelTitle.textContent = `The kernel of filter ${kernelOf} of conv1`;
    nameKernel();
  }

  function redraw() {
    ink.replaceChildren(...strokes.map((stroke) => svg("path", { d: `M${stroke[0]}L${stroke.join("L")}` })));
    return read();
  }

  const surface = pad("Drawing pad", ink, {
    down: (place) => ([strokes, fresh] = [[...(fresh ? [] : strokes), [place]], false], redraw()),
    move: (place) => (strokes.at(-1).push(place), redraw()),
  });
  const clear = button("Clear", () => (strokes = [], redraw()));
  const editor = h("div", {}, kernelTitle, row(h("div", { className: "kernel" }, ...cells), preset));
  room.append(
    card("Draw", surface, row(clear, figure(seen, "what it sees"))),
    card("Feature maps", layers, note("Bright is where a filter answers.")),
    card("Answer", bars, verdict),
    card("One filter", h("div", { className: "halves" }, editor, excited)),
  );
  showKernel();
  await redraw();
  await excite();
}
