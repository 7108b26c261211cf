import { ask, job, latest } from "./api.js";
import { button, card, choice, figure, h, image, note, row, signed, status, toggle } from "./controls.js";
import { coloured } from "./drawing.js";

const { document } = globalThis;

export const hint = "Steer with ← and → while ALVINN watches; then hand over, and push it off line.";

const [TURN, MOST] = [0.08, 0.7]; // how far a held key turns the wheel in a frame, and in all
const SIDES = { ArrowLeft: -1, ArrowRight: 1 };

export async function open(room) {
  let last = null;
  let [ride, running, held, steering, push] = [null, false, 0, 0, 0];
  const [photo, retina] = [image("The road ahead"), image("The retina")];
  const units = [1, 2, 3, 4].map((unit) => image(`The weights of hidden unit ${unit}`));
  const bump = h("div", { className: "bump", role: "img", ariaLabel: "The 30 steering outputs" });
  const [van, figures, story] = [h("i"), h("dl"), status()];
  const windscreen = h("div", { className: "windscreen", tabIndex: 0, role: "application" }, photo);
  windscreen.ariaLabel = "The road. The left and right arrows steer.";

  function draw(view) {
    [photo.src, retina.src] = [view.photo, view.retina];
    view.weights.forEach((weights, i) => (units[i].src = coloured(weights, -0.7, 0.7)));
    bump.replaceChildren(...view.outputs.map((output) => {
      const bar = h("i");
      bar.style.height = `${100 * output}%`;
      return bar;
    }));
    van.style.left = `${50 + 45 * view.offset / view.verge}%`;
    const [all, shifted] = [view.watched, view.with_recovery].map(Math.round);
    const knows = !view.watched
      ? "ALVINN knows nothing yet."
      : `ALVINN has watched for ${all} s, ${shifted ? `${shifted} s of them with` : "without"} recovery examples.`;
    const text = `${knows} ${
      wheel.value === "alvinn" ? "It steers from the retina alone." : "It learns as the van moves."
    }`;
    if (story.textContent !== text) story.textContent = text;
    last = view;
    const shown = {
      Miles: view.miles.toFixed(2),
      Watched: `${Math.round(view.watched)} s`,
      Steering: signed(view.steering),
      "Off centre": `${signed(view.offset, 1)} m`,
      Departures: String(view.departures),
    };
    figures.replaceChildren(
      ...Object.entries(shown).map(([name, text]) => h("div", {}, h("dt", {}, name), h("dd", {}, text))),
    );
  }

  const go = latest(async () => {
    try {
      while (running && !room.hidden && !document.hidden) {
        const began = performance.now();
        steering = held ? Math.min(Math.max(steering + held * TURN, -MOST), MOST) : steering * 0.75;
        const moment = { wheel: wheel.value, steering, push, recovery: recovery.value };
        push = 0;
        const view = await ask(`drive/${ride}/step`, moment);
        draw(view);
        await new Promise((resolve) => setTimeout(resolve, began + 1000 / view.fps - performance.now()));
      }
    } finally {
      setRunning(false);
    }
  });

  function setRunning(next) {
    running = next;
    play.textContent = running ? "Pause" : "Drive";
    if (!running) return;
    windscreen.focus({ preventScroll: true });
    go();
  }

  async function restart() {
    const view = await ask("drive");
    ride = view.ride;
    draw(view);
  }

  function steerButton(text, side) {
    const press = {
      onpointerdown: () => (held = side, wheel.value = "you", running || setRunning(true)),
      onpointerup: () => (held = 0),
      onpointerleave: () => (held = 0),
      onpointercancel: () => (held = 0),
    };
    return Object.assign(button(text, () => {}, "steer"), press, { ariaLabel: `Steer ${side < 0 ? "left" : "right"}` });
  }

  document.addEventListener("keydown", (event) => {
    if (room.hidden || !(event.key in SIDES) || event.target.matches("select")) return;
    event.preventDefault();
    held = SIDES[event.key];
  });
  document.addEventListener("keyup", (event) => (held = SIDES[event.key] === held ? 0 : held));
  addEventListener("blur", () => (held = 0));

  const play = button("Drive", () => setRunning(!running), "main");
  const wheel = choice("At the wheel", ["you", ["driver", "the built-in driver"], ["alvinn", "ALVINN"]], () => {
    draw(last);
    windscreen.focus({ preventScroll: true }); // or the arrows would go on changing this choice
  });
  const recovery = toggle("Learn from recovery examples too, from now on", false);
  const watch = latest(async () => {
    setRunning(false);
    const asked = ride;
    const view = await job(`drive/${ride}/minute`, { recovery: recovery.value });
    if (asked !== ride) return;
    wheel.value = "alvinn";
    draw(view);
    setRunning(true);
  });
  const minute = button("Watch the driver for a minute", async () => {
    minute.disabled = true;
    await watch().finally(() => (minute.disabled = false));
  });
  const pushes = [["Push left", -1], ["Push right", 1]].map(([text, side]) =>
    button(text, () => (push = side, setRunning(true)))
  );
  room.append(
    card(
      "The road, at 70 mph",
      windscreen,
      h("div", { className: "lane", ariaHidden: true }, van),
      row(play, steerButton("←", -1), steerButton("→", 1), wheel, ...pushes),
      figures,
    ),
    card(
      "ALVINN",
      h(
        "div",
        { className: "brain" },
        figure(retina, "retina"),
        ...units.map((unit, i) => figure(unit, `unit ${i + 1}`)),
      ),
      figure(bump, "30 outputs, from hard left to hard right"),
      recovery,
      note("A driver who never errs shows no way back. Recovery examples are shifted views with corrected steering."),
      row(minute, button("Start again", restart)),
      story,
    ),
  );
  await restart();
}
