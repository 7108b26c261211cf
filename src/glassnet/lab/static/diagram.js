// The network's units and weights, and its loss curves.

import { h, precise, signed, svg } from "./controls.js";
import { coloured } from "./drawing.js";

const [WIDTH, TILE, GAP] = [520, 44, 68];

/** Each unit as its output over the plane. With a `step`, its number in that phase stands under it. */
export function diagram(view, step) {
  const height = Math.max(...view.units.map((layer) => layer.length), 4) * GAP;
  const place = (layer, unit) => [
    40 + layer * (WIDTH - 80) / (view.units.length - 1),
    height / 2 + (unit - (view.units[layer].length - 1) / 2) * GAP - 8,
  ];
  const backward = step?.phase === "backward";
  const lines = view.weights.flatMap((weights, layer) => {
    const values = backward ? step.layers[layer].weight_gradients : weights;
    const scale = backward ? 5 / (Math.max(...values.flat().map(Math.abs)) || 1) : 1.6;
    return values.flatMap((outgoing, from) =>
      outgoing.map((value, to) => {
        const [[x1, y1], [x2, y2]] = [place(layer, from), place(layer + 1, to)];
        return svg("path", {
          d: `M${x1 + TILE / 2},${y1} C${(x1 + x2) / 2},${y1} ${(x1 + x2) / 2},${y2} ${x2 - TILE / 2},${y2}`,
          class: `weight ${value < 0 ? "zero" : "one"} ${backward ? "gradient" : ""}`,
          "stroke-width": Math.min(0.4 + Math.abs(value) * scale, 7),
        }, svg("title", {}, `${backward ? "gradient" : "weight"} ${precise(value)}`));
      })
    );
  });
  const last = view.units.length - 1;
  const tiles = view.units.flatMap((units, layer) =>
    units.flatMap((rows, unit) => {
      const [x, y] = place(layer, unit);
      const reach = Math.max(...rows.flat().map(Math.abs), 1);
      const box = { x: x - TILE / 2, y: y - TILE / 2, width: TILE, height: TILE };
      const name = layer === 0 ? ["x₁", "x₂"][unit] : layer === last ? "output" : "";
      return [
        svg("image", { ...box, href: layer === last ? coloured(rows, 0, 1) : coloured(rows, -reach, reach) }),
        svg("rect", { ...box, class: "unit" }),
        svg("text", { x, y: y + TILE / 2 + 15 }, step ? number(step, layer, unit) : name),
      ];
    })
  );
  const about = { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "The network's units and weights" };
  return svg("svg", about, ...lines, ...tiles);
}

function number({ phase, layers }, layer, unit) {
  if (layer === 0) return signed(layers[0].inputs[0][unit]);
  const own = layers[layer - 1];
  if (phase === "update") return `Δ ${precise(own.new_biases[unit] - own.biases[unit])}`;
  return phase === "forward" ? precise(own.outputs[0][unit]) : `δ ${precise(own.sum_gradients[0][unit])}`;
}

/** `history` holds the epoch and scores of each view so far. */
export function curves(history) {
  const top = Math.max(...history.flatMap(({ scores }) => Object.values(scores).map((each) => each.loss)), 0.1);
  const end = Math.max(history.at(-1).epoch, 1);
  const line = (part) => {
    const points = history.map(({ epoch, scores }) =>
      `${38 + 256 * epoch / end},${100 - 92 * scores[part].loss / top}`
    );
    return svg("polyline", { points: points.join(" "), class: part });
  };
  return svg(
    "svg",
    { viewBox: "0 0 300 120", class: "losses", role: "img", "aria-label": "The loss by epoch" },
    svg("path", { d: "M38,6V100H296", class: "axis" }),
    ...[[32, 14, top.toFixed(2)], [32, 102, "0"], [296, 115, `epoch ${history.at(-1).epoch}`]]
      .map(([x, y, text]) => svg("text", { x, y }, text)),
    ...Object.keys(history[0].scores).map(line),
  );
}

/** Each unit's weights and bias in numbers; in an update, before and after. */
export function parameters({ phase, layers }) {
  const cell = (old, moved) => h("td", {}, precise(old) + (phase === "update" ? ` → ${precise(moved)}` : ""));
  const rows = layers.flatMap((layer, depth) =>
    layer.biases.map((bias, unit) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, `Layer ${depth + 1}, unit ${unit + 1}`),
        cell(bias, layer.new_biases[unit]),
        ...layer.weights.map((from, i) => cell(from[unit], layer.new_weights[i][unit])),
      )
    )
  );
  return h("table", {}, h("tr", {}, h("td"), h("th", {}, "Bias"), h("th", {}, "Weights")), ...rows);
}
