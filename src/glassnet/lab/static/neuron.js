import { ask, tied } from "./api.js";
import { button, card, choice, h, note, row, signed, slider, status, svg } from "./controls.js";
import { coloured } from "./drawing.js";

export const hint = "Drag the bias until this OR becomes an AND; then see whether any setting makes XOR.";

const at = ([x, y]) => [(x + 0.5) * 150, (1.5 - y) * 150];

export async function open(room) {
  let [learned, done, coming] = [null, 0, null];
  const [plane, table, gate, story] = [svg("svg"), h("tbody"), status(), status()];
  const refresh = tied({
    inputs: () => ({ weights: [first.value, second.value], bias: bias.value, activation: activation.value }),
    work: (unit) => ask("neuron", unit),
    show: draw,
    parts: [plane, table, gate],
  });
  const byHand =
    () => (story.textContent = "These weights are your own. Next update goes on from the perceptron's.", refresh());
  const weight = (name, value) =>
    slider(name, { min: -5, max: 5, step: 0.1, value, show: (x) => signed(x, 1) }, byHand);
  const [first, second, bias] = [weight("Weight of x₁", 1), weight("Weight of x₂", 1), weight("Bias", -0.5)];
  const activation = choice("Activation", ["step", "logistic", ["relu", "ReLU"]], refresh);
  const goal = choice("Gate to learn", ["AND", "OR", "NAND", "NOR", "XOR"], () => (coming = restart()));

  function draw(found) {
    const [low, high] = activation.value === "relu" ? [-3, 3] : [-0.25, 1.25];
    const [start, end] = found.line?.map(at) ?? [];
    plane.replaceChildren(
      svg("image", { href: coloured(found.plane, low, high), width: 300, height: 300 }),
      start ? svg("line", { x1: start[0], y1: start[1], x2: end[0], y2: end[1], class: "boundary" }) : "",
      ...found.table.flatMap(({ inputs, fires }) => {
        const [x, y] = at(inputs);
        return [
          svg("circle", { cx: x, cy: y, r: 17, class: fires ? "point one" : "point zero" }),
          svg("text", { x, y: y + 4, class: "on-point" }, inputs.join(",")),
        ];
      }),
    );
    table.replaceChildren(...found.table.map(({ inputs, sum, output, fires }) => {
      const cells = [...inputs.map(String), signed(sum), signed(output), fires ? "yes" : "no"];
      return h("tr", { className: fires ? "fires" : "" }, ...cells.map((cell) => h("td", {}, cell)));
    }));
    gate.textContent = found.gate ? `This neuron is ${found.gate}.` : "This is none of the usual gates.";
  }

  const restart = tied({
    inputs: () => goal.value,
    work: (name) => ask(`neuron/perceptron/${name}`),
    controls: [goal],
    parts: [story],
    show(found) {
      [learned, done] = [found, 0];
      story.textContent = `It starts from weights of 0, and will make ${found.updates.length} updates.`;
    },
  });

  async function go(by) {
    await coming;
    const lesson = learned;
    done = Math.min(Math.max(done + by, 0), lesson.updates.length);
    const update = lesson.updates[done - 1];
    [first.value, second.value, bias.value] = update ? [...update.weights, update.bias] : [0, 0, 0];
    story.textContent = !update ? "All weights are 0." : `Update ${done} of ${lesson.updates.length}: ` +
      `(${update.inputs.join(", ")}) should ${
        update.truth ? "fire, so it is added to" : "not fire, so it is taken from"
      } ` +
      `the weights. ${done === lesson.updates.length ? lesson.verdict : ""}`;
    refresh();
  }

  for (const [name, value] of [["viewBox", "0 0 300 300"], ["class", "plane"], ["role", "img"]]) {
    plane.setAttribute(name, value);
  }
  plane.ariaLabel = "The neuron's output for every pair of inputs";
  const header = h(
    "thead",
    {},
    h("tr", {}, ...["x₁", "x₂", "Sum", "Output", "Fires"].map((x) => h("th", { scope: "col" }, x))),
  );
  const steps = row(
    button("Back", () => go(-1)),
    button("Next update", () => go(1), "main"),
    button("To the end", () => go(Infinity)),
  );
  room.append(
    card(
      "Weights",
      first,
      second,
      bias,
      activation,
      note("Sum = weight₁ · x₁ + weight₂ · x₂ + bias. It fires from 0 up."),
    ),
    card("Boundary", plane, note("x₁ runs across and x₂ up. On the line the sum is 0; blue fires.")),
    card("Truth table", h("table", {}, header, table), gate),
    card("Let the perceptron find the weights", row(goal, steps), story),
  );
  await Promise.all([refresh(), restart()]);
}
