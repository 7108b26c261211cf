import { ask, latest } from "./api.js";
import { button, card, choice, h, note, percent, row, signed, slider, status, svg } from "./controls.js";
import { curves, diagram } from "./diagram.js";
import { coloured, pad } from "./drawing.js";

export const hint =
  "Press Train and watch the hidden units carve out XOR; then take the layers away, or try the spiral.";

const RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3];
const BATCHES = [1, 2, 4, 8, 16, 32, 64, 1000];
const MOST_POINTS = 1000;

export async function open(room) {
  // `wanted` holds what the user has asked for and the server has not yet done. One loop serves it in order.
  let [points, network, history, step, running, seed, wanted] = [[], null, [], null, false, 0, []];
  const plane = svg("svg", { viewBox: "-1 -1 2 2", class: "plane", "aria-hidden": true });
  const [units, chart, story, scores] = [h("div"), h("div"), status(), h("p", { className: "scores" })];
  const want = (action) => (wanted.at(-1) === "build" && action === "build" || wanted.push(action), work());
  const rebuild = () => want("build");

  const shapes = [["xor", "XOR"], "circles", "moons", "spiral", "overlap", ["own", "draw my own"]];
  const shape = choice("Data", shapes, () => want("shape"));
  const colour = choice("A click adds", [[1, "a blue point"], [0, "an orange point"]], () => {});
  const depth = slider("Hidden layers", { min: 0, max: 4, value: 2 }, rebuild);
  const width = slider("Units in each", { min: 1, max: 8, value: 5 }, rebuild);
  const dropout = slider(
    "Dropout",
    { min: 0, max: 0.8, step: 0.1, value: 0, show: (x) => `${Math.round(100 * x)}%` },
    rebuild,
  );
  const activation = choice("Activation", ["tanh", ["relu", "ReLU"], "sigmoid"], rebuild);
  const optimizer = choice("Optimiser", [["adam", "Adam"], ["sgd", "SGD"]], rebuild);
  const rate = slider("Learning rate", { min: 0, max: 7, value: 3, show: (i) => RATES[i] }, () => {});
  const batch = slider("Batch size", { min: 0, max: 7, value: 4, show: (i) => (i < 7 ? BATCHES[i] : "all") }, () => {});
  const play = button("Train", () => (setRunning(!running), work()), "main");
  const phases = { forward: "Forward", backward: "Backward", update: "Update" };
  const stepper = Object.entries(phases).map(([phase, text]) => button(text, () => (setRunning(false), want(phase))));

  function setRunning(next) {
    running = next;
    play.textContent = running ? "Pause" : "Train";
  }

  const work = latest(async () => {
    try {
      while (wanted.length || (running && network && !room.hidden)) await serve(wanted.shift() ?? "train");
    } finally {
      setRunning(false);
    }
  });

  async function serve(action) {
    const pace = { learning_rate: RATES[rate.value], batch_size: BATCHES[batch.value] };
    if (action === "shape") points = shape.value === "own" ? [] : await ask(`network/shapes/${shape.value}`);
    if (action === "shape" || action === "build") return await build();
    if (!network) return;
    const view = await ask(`network/${network}/${{ train: "train", update: "update" }[action] ?? "trace"}`, pace);
    step = view.trace && { ...view.trace, phase: action };
    if (action === "train") history.push({ epoch: view.epoch, scores: view.scores });
    if (history.length > 600) history = history.filter((_, i) => i % 2 === 0);
    draw(view);
  }

  async function build() {
    [network, step] = [null, null];
    if (new Set(points.map((point) => point[2])).size < 2) {
      for (const stale of [units, chart, scores]) stale.replaceChildren();
      plane.replaceChildren(...dots([]));
      story.textContent = "Click on the plane to add points of both colours.";
      return;
    }
    const hidden = Array(depth.value).fill(width.value);
    const settings = { activation: activation.value, optimizer: optimizer.value, dropout: dropout.value };
    const view = await ask("network", { points, hidden, seed, ...settings });
    [network, history] = [view.network, [{ epoch: 0, scores: view.scores }]];
    draw(view);
  }

  const dots = (held) =>
    points.map(([x, y, label], i) =>
      svg("circle", { cx: x, cy: -y, r: 0.028, class: `dot ${label ? "one" : "zero"} ${held[i] ? "held" : ""}` })
    );

  function draw(view) {
    const [x, y] = step?.layers[0].inputs[0] ?? [];
    plane.replaceChildren(
      svg("image", { href: coloured(view.plane, -0.35, 1.35), x: -1, y: -1, width: 2, height: 2 }),
      ...dots(view.held),
      step ? svg("circle", { cx: x, cy: -y, r: 0.08, class: "traced" }) : "",
    );
    units.replaceChildren(diagram(view, step));
    chart.replaceChildren(curves(history));
    scores.replaceChildren(
      ...Object.entries(view.scores).map(([part, { loss, accuracy }]) =>
        h("span", { className: part }, `${part}: ${percent(accuracy)} right, loss ${loss.toFixed(3)}`)
      ),
    );
    const text = step ? told(step) : "Each square is a unit's output over the plane. Thick lines are strong weights.";
    if (story.textContent !== text) story.textContent = text;
  }

  function add([across, down]) {
    if (points.length < MOST_POINTS) points.push([2 * across - 1, 1 - 2 * down, Number(colour.value)]);
    rebuild();
  }

  const legend = note("Dots with a dark edge are held out to judge the network.");
  const reset = button("New weights", () => (seed += 1, rebuild()));
  room.append(
    card("Design", shape, depth, width, dropout, rate, batch, row(activation, optimizer)),
    card("Inside", row(play, reset), units, story, row(h("span", {}, "One point's step:"), ...stepper)),
    card("Boundary", pad("The plane of points", plane, { down: add }), legend, colour, chart, scores),
  );
  await want("shape");
}

function told({ phase, layers, truths, errors, loss, loss_after }) {
  const output = signed(layers.at(-1).outputs[0][0]);
  return {
    forward: `Forward: the ringed point gives ${output}, and the truth is ${truths[0][0]}. Its loss is ${
      signed(loss, 3)
    }.`,
    backward: `Backward: the error of ${
      signed(errors[0][0], 3)
    } flows back. δ is each unit's share, and lines are gradients.`,
    update: `Update: each weight and bias b has moved. The point's loss went from ${signed(loss, 3)} to ${
      signed(loss_after, 3)
    }.`,
  }[phase];
}
