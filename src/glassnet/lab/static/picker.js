// Choosing a model and a photo, for Inspect and Break.

import { ask, job, latest, tied } from "./api.js";
import { button, card, choice, h, image, note, row } from "./controls.js";

/** The user's last choice, which follows them to another model or room. */
export const carried = { model: null, photo: null };

/** Calls `changed` with {model, photo} and what the model can do. `start` begins, once the room is built. */
export async function picker(room, changed) {
  let [about, page, pages, chosen] = [null, 0, 1, { model: null, photo: null }];
  const [gallery, count, opened] = [h("div", { className: "gallery" }), note(), note()];
  const model = choice("Model", Object.entries(await ask("models")), () => open());
  const file = h("input", { type: "file", accept: "image/*,.heic,.dcm", hidden: true });
  const turn = (by) => (page = (page + by + pages) % pages, browse());
  const paging = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];

  async function pick(photo, { byUser = true } = {}) {
    const asked = chosen = { model: chosen.model, photo };
    if (byUser) Object.assign(carried, chosen);
    for (const tile of gallery.children) tile.ariaPressed = tile.value === photo;
    opened.textContent = "";
    changed(chosen, about);
    const told = await ask("models/photo", chosen);
    if (asked === chosen) opened.textContent = told;
  }

  async function upload(content) {
    const { model } = chosen;
    if (!content || !model) return;
    const { photo } = await ask(`models/${model}/photos`, content).finally(() => (file.value = ""));
    await pick(await adopted({ model, photo }));
  }

  const adopted = async (from) =>
    from.model === chosen.model ? from.photo : (await ask(`models/${chosen.model}/adopt`, from)).photo;

  const browse = tied({
    inputs: () => ({ model: chosen.model, page }),
    work: ({ model, page }) => job(`models/${model}/gallery`, { page }),
    parts: [gallery, count],
    show(found) {
      pages = found.pages;
      for (const each of paging) each.hidden = !(pages > 1);
      count.textContent = found.count
        ? `${found.mistakes} of ${found.count} photos are wrong. Mistakes come first. Page ${page + 1} of ${pages}.`
        : "Drop in a photo. To browse a data set by its mistakes, start the lab with --data.";
      gallery.replaceChildren(...found.photos.map((each) => {
        const tile = button(image(`A photo of ${each.label}`, each.picture), () => pick(each.photo), "tile");
        tile.append(h("span", { className: each.right ? "right" : "wrong" }, each.said));
        if (!each.right) tile.append(h("span", {}, `is ${each.label}`));
        return Object.assign(tile, { value: each.photo, ariaPressed: each.photo === chosen.photo });
      }));
    },
  });

  // Until another model is ready, the choice names the one whose results are on the page.
  let wanted = null;
  const change = latest(async () => {
    const name = wanted;
    const found = await job(`models/${name}`);
    if (name !== wanted) return;
    const from = carried.photo && { ...carried };
    const photo = from && (from.model === name ? from.photo : (await ask(`models/${name}/adopt`, from)).photo);
    [about, page, model.value, chosen, carried.model] = [found, 0, name, { model: name }, from ? carried.model : name];
    browse();
    await pick(photo || about.sample, { byUser: Boolean(from) });
  });
  function open(name = model.value) {
    [wanted, model.value] = [name, chosen.model ?? name];
    return change();
  }
  function start() {
    const differs = carried.model !== chosen.model || (carried.photo && carried.photo !== chosen.photo);
    if (!room.hidden && (differs || !chosen.model)) return open(carried.model ?? model.value);
  }

  addEventListener("hashchange", start);
  file.onchange = () => upload(file.files[0]);
  room.ondragover = (event) => event.preventDefault();
  room.ondrop = (event) => (event.preventDefault(), upload(event.dataTransfer.files[0]));
  const own = button("Open or drop a photo", () => file.click());
  const element = card("Photos", row(model, own, file, ...paging), gallery, count);
  element.classList.add("picker");
  return { element, opened, start };
}

/** A choice of the model's classes, after a first option that means none. Many get a box to search them. */
export function classChoice(name, first, changed) {
  let classes = [];
  const control = choice(name, [], changed);
  const search = h("input", { type: "search", placeholder: "Search the classes", hidden: true });
  search.ariaLabel = search.placeholder;
  function offer() {
    const [kept, text] = [control.value, search.value.trim().toLowerCase()];
    const found = [...classes.entries()].filter(([, each]) => each.toLowerCase().includes(text));
    control.offer(text && found.length ? found : [["", first], ...found]);
    if (found.some(([index]) => String(index) === kept)) control.value = kept;
    return control.value !== kept;
  }
  search.oninput = () => offer() && changed();
  return Object.assign(control, {
    search,
    index: () => (control.value === "" ? null : Number(control.value)),
    take: (
      about,
    ) => ([classes, search.value, search.hidden] = [about.classes, "", about.classes.length <= 20], offer()),
  });
}
