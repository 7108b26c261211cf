import { ask, latest } from "./api.js";
import { button, card, choice, h, note, percent, precise, row, slider, status, svg } from "./controls.js";
import { curves, diagram, parameters } from "./diagram.js";
import { coloured, pad } from "./drawing.js";

export const hint =
  "Press Train and watch the hidden units carve out XOR; then take the layers away, or try the spiral.";

const RATES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3];
const BATCHES = [1, 2, 4, 8, 16, 32, 64, 1000];
const MOST_POINTS = 1000;

export async function open(room) {
  // `wanted` holds what the user has asked for and the server has not yet done. One loop serves it in order.
  let [points, network, history, step, running, seed, wanted] = [[], null, [], null, false, 0, []];
  let point = null; // the one that is stepped through; by default the one that the network gets most wrong
  const earlier = []; // the points and the trained network before each point was added
  const numbers = h("div", { className: "scroll" });
  const plane = svg("svg", { viewBox: "-1 -1 2 2", class: "plane", "aria-hidden": true });
  const [units, chart, story, scores] = [h("div"), h("div"), status(), h("p", { className: "scores" })];
  const want = (action) => (wanted.at(-1) === "build" && action === "build" || wanted.push(action), work());
  const rebuild = () => want("build");

  const shapes = [["xor", "XOR"], "circles", "moons", "spiral", "overlap", ["own", "draw my own"]];
  const shape = choice("Data", shapes, () => {
    // The spiral winds too far for a small network, which stalls.
    if (shape.value === "spiral") [depth.value, width.value, rate.value] = [3, 8, 2];
    want("shape");
  });
  const colour = choice("A click adds", [[1, "a blue point"], [0, "an orange point"], [
    "ring",
    "no point, but rings one",
  ]], () => {});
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
  const design = [shape, depth, width, dropout, activation, optimizer];
  let built = null;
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
    } catch (error) {
      // The settings go back to those of the network that is shown.
      const meant = design.map((control) => control.value);
      const set = (values) => values.forEach((value, i) => (design[i].value = value));
      const again = meant[0] === built?.values[0] ? "build" : "shape";
      if (built && !network) [wanted, points, network] = [[], built.points, built.network];
      if (built) set(built.values);
      const same = meant.every((value, i) => value === built?.values[i]);
      throw Object.assign(error, { retry: same ? undefined : () => (set(meant), want(again)) });
    } finally {
      setRunning(false);
    }
  });

  async function serve(action) {
    const pace = { learning_rate: RATES[rate.value], batch_size: BATCHES[batch.value], point };
    if (action === "shape") [point, earlier.length, undo.disabled] = [null, 0, true];
    if (action === "undo") return await restore();
    if (action === "shape") points = shape.value === "own" ? [] : await ask(`network/shapes/${shape.value}`);
    if (action === "shape" || action === "build") return await build();
    if (!network) return;
    const view = await ask(`network/${network}/${{ train: "train", update: "update" }[action] ?? "trace"}`, pace);
    step = view.trace && { ...view.trace, phase: action };
    if (action === "train") history.push({ epoch: view.epoch, scores: view.scores });
    if (history.length > 600) history = history.filter((_, i) => i % 2 === 0);
    draw(view);
  }

  async function restore() {
    ({ points, network, history } = earlier.pop() ?? { points, network, history });
    [step, point, undo.disabled] = [null, null, !earlier.length];
    return network ? draw(await ask(`network/${network}/view`, { learning_rate: 1 })) : build();
  }

  async function build() {
    [network, step] = [null, null];
    if (new Set(points.map((point) => point[2])).size < 2) {
      for (const stale of [units, chart, scores, numbers]) stale.replaceChildren();
      plane.replaceChildren(...dots([]));
      story.textContent = "Click on the plane to add points of both colours.";
      return;
    }
    const values = design.map((control) => control.value);
    const hidden = Array(depth.value).fill(width.value);
    const settings = { activation: activation.value, optimizer: optimizer.value, dropout: dropout.value };
    const view = await ask("network", { points, hidden, seed, ...settings });
    built = { values, points, network: view.network };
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
    numbers.replaceChildren(step ? parameters(step) : "Press Forward to see them.");
    chart.replaceChildren(curves(history));
    scores.replaceChildren(
      ...Object.entries(view.scores).map(([part, { loss, accuracy }]) =>
        h("span", { className: part }, `${part}: ${percent(accuracy)} right, loss ${precise(loss)}`)
      ),
    );
    const text = step ? told(step) : "Each square is a unit's output over the plane. Thick lines are strong weights.";
    if (story.textContent !== text) story.textContent = text;
  }

  function add([across, down]) {
    const [x, y] = [2 * across - 1, 1 - 2 * down];
    if (colour.value === "ring") {
      const distances = points.map((each) => Math.hypot(each[0] - x, each[1] - y));
      point = points.length ? distances.indexOf(Math.min(...distances)) : null;
      return (setRunning(false), want("forward"));
    }
    if (points.length === MOST_POINTS) return;
    earlier.push({ points, network, history });
    [points, undo.disabled] = [[...points, [x, y, Number(colour.value)]], false];
    rebuild();
  }

  const legend = note("Dots with a dark edge are held out to judge the network.");
  const undo = Object.assign(button("Undo the last point", () => (setRunning(false), want("undo"))), {
    disabled: true,
  });
  const listed = h("details", {}, h("summary", {}, "The weights and biases"), numbers);
  const reset = button("New weights", () => (seed += 1, rebuild()));
  room.append(
    card("Design", shape, depth, width, dropout, rate, batch, row(activation, optimizer)),
    card("Inside", row(play, reset), units, story, row(h("span", {}, "One point's step:"), ...stepper), listed),
    card("Boundary", pad("The plane of points", plane, { tap: add }), legend, row(colour, undo), chart, scores),
  );
  await want("shape");
}

function told({ phase, layers, truths, errors, loss, loss_after }) {
  const output = precise(layers.at(-1).outputs[0][0]);
  return {
    forward: `Forward: the ringed point gives ${output}, and the truth is ${truths[0][0]}. Its loss is ${
      precise(loss)
    }.`,
    backward: `Backward: the error of ${
      precise(errors[0][0])
    } flows back. δ is each unit's share, and lines are gradients.`,
    update:
      `Update, by plain descent: each bias has moved by Δ = −rate × δ, and each weight by that times its input. The point's loss went from ${
        precise(loss)
      } to ${precise(loss_after)}.`,
  }[phase];
}
