// Choosing a model and a photo, for Inspect and Break.

import { ask, job } from "./api.js";
import { button, card, choice, h, image, note, row } from "./controls.js";

/** Calls `changed` with {model, photo} and what the model can do. `start` begins, once the room is built. */
export async function picker(room, changed) {
  let [about, page, pages, photo] = [null, 0, 1, null];
  const titles = Object.entries(await ask("models"));
  const [gallery, count] = [h("div", { className: "gallery" }), note()];
  const model = choice("Model", titles, start);
  const file = h("input", {
    type: "file",
    accept: "image/*,.heic",
    hidden: true,
    onchange: () => upload(file.files[0]),
  });
  const turn = (by) => (page = (page + by + pages) % pages, browse());
  const paging = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];

  function pick(name) {
    photo = name;
    for (const tile of gallery.children) tile.ariaPressed = tile.value === photo;
    return changed({ model: model.value, photo }, about);
  }

  async function upload(chosen) {
    if (chosen) await pick((await ask(`models/${model.value}/photos`, chosen)).photo);
    file.value = "";
  }

  async function browse() {
    const found = await job(`models/${model.value}/gallery`, { page });
    pages = found.pages;
    for (const each of paging) each.hidden = !(pages > 1);
    count.textContent = found.count
      ? `${found.mistakes} of ${found.count} photos are wrong. Mistakes come first. Page ${page + 1} of ${pages}.`
      : "Drop in a photo. To browse a data set by its mistakes, start the lab with --data.";
    gallery.replaceChildren(...found.photos.map((each) => {
      const tile = button(image(`A photo of ${each.label}`, each.picture), () => pick(each.photo), "tile");
      const text = each.right ? each.label : `${each.label}, says ${each.said}`;
      tile.append(h("span", { className: each.right ? "right" : "wrong", title: text }, text));
      return Object.assign(tile, { value: each.photo, ariaPressed: each.photo === photo });
    }));
    return found.photos;
  }

  async function start() {
    about = await job(`models/${model.value}`);
    page = 0;
    const photos = await browse();
    await pick(about.sample ?? (photos.findLast((each) => each.right) ?? photos[0]).photo);
  }

  room.ondragover = (event) => event.preventDefault();
  room.ondrop = (event) => (event.preventDefault(), upload(event.dataTransfer.files[0]));
  const own = button("Open or drop a photo", () => file.click());
  const element = card("Photos", row(model, own, file, ...paging), gallery, count);
  element.classList.add("picker");
  return { element, start };
}

/** Fills a choice with the model's classes, after a first option that means none. */
export function offerClasses(control, about, first) {
  const kept = control.value;
  control.offer([["", first], ...about.classes.entries()]);
  if (kept < about.classes.length) control.value = kept;
}

export const classOf = (control) => (control.value === "" ? null : Number(control.value));
