import { ask, tied } from "./api.js";
import { button, card, choice, h, image, note, row, status } from "./controls.js";
import { carried } from "./picker.js";

export const hint = "The images behind each finding of the report.";

export async function open(room) {
  const report = await ask("findings");
  if (!report?.findings.length) {
    return room.append(card("No images", note("The report flags none, or the lab was started without --report.")));
  }
  let at = 0;
  const [gallery, summary, count] = [h("div", { className: "gallery wide" }), status(), note()];
  const titles = report.findings.map((each, i) => [i, `${each.title}: ${each.status} (${each.count})`]);
  const finding = choice("Finding", titles, () => (at = 0, browse()));
  const current = () => report.findings[finding.value];

  async function inspect(place) {
    Object.assign(carried, await ask("findings/open", { finding: Number(finding.value), at: place }));
    location.hash = "#inspect";
  }

  function tile({ picture, path, label, answer, note, at }) {
    const shown = button(picture ? image(path, picture) : "Not found", () => inspect(at), "tile");
    const lines = [label && `labelled ${label}`, [note, answer && `says ${answer}`].filter(Boolean).join(": "), path]
      .filter(Boolean);
    shown.append(...lines.map((line) => h("span", {}, line)));
    return Object.assign(shown, { disabled: !picture || !report.model });
  }

  const browse = tied({
    inputs: () => ({ finding: Number(finding.value), at }),
    work: (asked) => ask("findings/images", asked),
    parts: [gallery, summary, count],
    show(found) {
      summary.textContent = current().summary;
      count.textContent = `${at + 1} to ${at + found.length} of ${current().count}. ` +
        (report.model ? "Click one to inspect it." : "To inspect one, start the lab with the MODEL as well.");
      gallery.replaceChildren(...found.map(tile));
    },
  });
  function turn(by) {
    const pages = Math.ceil(current().count / report.page);
    at = (at / report.page + by + pages) % pages * report.page;
    browse();
  }

  const paging = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];
  const warning = report.other_model
    ? " This lab has another model than the audited one, so Inspect may answer otherwise."
    : "";
  const about = note(`The audit: ${report.verdict} Pictures are shown unedited.`, h("b", {}, warning));
  room.append(card("Findings", about, row(finding, ...paging), summary, count, gallery));
  await browse();
}
