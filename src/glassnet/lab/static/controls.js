// Elements and form controls. Text goes in as text nodes, never as markup.

const { document, Option } = globalThis;

export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const percent = (share) => `${(100 * share).toFixed(share % 1 && (share > 0.995 || share < 0.005) ? 1 : 0)}%`;
export const signed = (value, digits = 2) => value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
/** Three significant digits, however small. */
export const precise = (value) => (value ? value.toPrecision(3) : "0").replace(/^-/, "−");

export const row = (...children) => h("div", { className: "row" }, ...children);
export const note = (...children) => h("p", { className: "note" }, ...children);
export const status = () => h("p", { className: "status", role: "status" });
export const card = (title, ...children) => h("article", {}, h("h2", {}, title), ...children);
export const figure = (picture, ...caption) => h("figure", {}, picture, h("figcaption", {}, ...caption));
export const image = (alt, src = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==") =>
  h("img", { alt, src, draggable: false });
export const button = (text, onclick, className = "") => h("button", { type: "button", onclick, className }, text);

/** A labelled control. Its `value` can be read and set. */
function field(className, children, get, set) {
  return Object.defineProperty(h("label", { className }, ...children), "value", { get, set });
}

export function slider(name, { min, max, step = 1, value, show = String }, changed) {
  const input = h("input", { type: "range", min, max, step, value, ariaLabel: name });
  const reading = h("b");
  const label = () => (input.ariaValueText = reading.textContent = show(input.valueAsNumber));
  input.oninput = () => (label(), changed());
  label();
  const set = (next) => ((input.value = next), label());
  return field("slider", [h("span", {}, name), reading, input], () => input.valueAsNumber, set);
}

/** `options` are texts, or pairs of a value and its text. */
export function choice(name, options, changed) {
  const select = h("select", { onchange: () => changed(), ariaLabel: name });
  const label = field("choice", [h("span", {}, name), select], () => select.value, (next) => (select.value = next));
  label.offer = (all) =>
    select.replaceChildren(
      ...all.map((each) => [each].flat()).map(([value, text]) => new Option(text ?? value, value)),
    );
  label.offer(options);
  return label;
}

export function toggle(name, checked, changed = () => {}) {
  const input = h("input", { type: "checkbox", checked, onchange: () => changed() });
  return field("toggle", [input, name], () => input.checked, (next) => (input.checked = next));
}

/** Probabilities as bars. `show` takes a list of {label, probability}. */
export function answers(name) {
  const list = h("ol", { className: "answers", ariaLabel: name });
  list.show = (found) => {
    const best = Math.max(...found.map((each) => each.probability));
    list.replaceChildren(...found.map(({ label, probability }) => {
      const fill = h("i");
      fill.style.width = `${100 * probability}%`;
      const parts = [h("span", { className: "label" }, label), h("span", { className: "track" }, fill)];
      return h("li", { className: probability === best ? "best" : "" }, ...parts, h("span", {}, percent(probability)));
    }));
  };
  return list;
}
