// Surfaces to draw on, with a pointer or the keyboard; and numbers as colours.

import { h } from "./controls.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [ORANGE, PAPER, BLUE] = [[232, 130, 50], [240, 240, 236], [52, 110, 220]];
const within = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

export const KEYS = "With the keyboard: arrows move, and Space puts the pen down or lifts it.";

/** Calls `down` and then `move` with places from 0 to 1, until the pen is lifted. With `tap` in their place, a finger
 * that drags scrolls the page. */
export function pad(name, content, { tap, down = tap, move = () => {} }) {
  const cursor = h("i", { className: "cursor" });
  const surface = h("div", { className: "pad", tabIndex: 0, role: "application", ariaLabel: `${name}. ${KEYS}` });
  surface.append(content, cursor);
  let [place, pressed] = [[0.5, 0.5], false];
  const go = (x, y, press) => {
    const began = press && !pressed;
    [place, pressed] = [[within(x), within(y)], press];
    Object.assign(cursor.style, { left: `${100 * place[0]}%`, top: `${100 * place[1]}%` });
    cursor.classList.toggle("down", pressed);
    if (pressed) (began ? down : move)(place);
  };
  const point = (event, press) => {
    const box = surface.getBoundingClientRect();
    go((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height, press);
  };
  surface.onpointerdown = (event) => {
    pressed = false;
    surface.setPointerCapture(event.pointerId);
    point(event, true);
  };
  if (tap) {
    [surface.onpointerdown, surface.style.touchAction] = [null, "manipulation"];
    surface.onclick = (event) => (point(event, true), go(...place, false));
  }
  surface.onpointermove = (event) => surface.hasPointerCapture(event.pointerId) && point(event, true);
  surface.onlostpointercapture = surface.onblur = () => go(...place, false);
  surface.onkeydown = (event) => {
    const [across, up] = ARROWS[event.key] ?? [0, 0];
    if (event.key !== " " && !(event.key in ARROWS)) return;
    event.preventDefault();
    go(place[0] + across * 0.04, place[1] + up * 0.04, event.key === " " ? !pressed : pressed);
  };
  return surface;
}

/** Rows of numbers as a picture's address: orange at `low`, through pale, to blue at `high`. */
export function coloured(rows, low = -1, high = 1) {
  const canvas = h("canvas", { width: rows[0].length, height: rows.length });
  const bytes = rows.flat().flatMap((value) => {
    const level = within(2 * (value - low) / (high - low) - 1, -1, 1);
    return [...PAPER.map((pale, i) => pale + Math.abs(level) * ((level < 0 ? ORANGE : BLUE)[i] - pale)), 255];
  });
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(bytes), canvas.width), 0, 0);
  return canvas.toDataURL();
}
