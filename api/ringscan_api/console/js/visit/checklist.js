// What the visit has, and what it lacks.

import { el, refill } from "../core/dom.js";
import { day, isToday, kindName, sideName, time } from "../core/format.js";
import { icon } from "../core/icons.js";
import { href } from "../core/router.js";
import { state, watch } from "../core/state.js";
import { callout, standing } from "../core/widgets.js";
import { protocol } from "./draft.js";
import { allPositions, scanAt, takenScans, wantedPositions } from "./taken.js";

/** As the pictures are: from the front, so her right comes first. */
const SIDES = ["right", "left"];

export function checklist(signal) {
  const node = el("aside.card.checklist", { "aria-label": "This visit" });
  watch(
    () => ({
      name: protocol().name,
      wanted: wantedPositions(),
      rows: allPositions().map((position) => [
        position,
        SIDES.map((side) => scanAt(side, position)),
      ]),
      scans: takenScans(),
      sided: state.draft.side !== "phantom",
      link: state.link,
      trouble: state.taken?.trouble,
      known: Boolean(state.taken) && !state.taken.trouble,
    }),
    (shown) => refill(node, draw(shown)),
    signal,
  );
  return node;
}

function draw({ name, wanted, rows, scans, sided, trouble, known }) {
  const cells = rows.flatMap(([position, row]) => (wanted.includes(position) ? row : []));
  const good = cells.filter((scan) => scan?.verdict === "good").length;
  const missing = (position) =>
    el(
      "span.standing.missing",
      known && wanted.includes(position) ? [icon("waiting"), "Missing"] : "–",
    );
  return [
    el(
      "div.card-head",
      el("h2", "This visit"),
      known && sided && el("span.muted", `${good} of ${cells.length} good`),
    ),
    trouble && callout("warning", `The visit's scans could not be listed. ${trouble}`),
    el(
      "table.coverage",
      { hidden: !sided },
      el("caption.label", name),
      el(
        "thead",
        el(
          "tr",
          el("th", el("span.unseen", "Position")),
          SIDES.map((side) => el("th", sideName(side))),
        ),
      ),
      el(
        "tbody",
        rows.map(([position, row]) =>
          el(
            "tr",
            el("th", { scope: "row" }, position),
            row.map((scan) => el("td", scan ? mark(scan) : missing(position))),
          ),
        ),
      ),
    ),
    el("h3.label", "Scans taken"),
    scans.length ? el("ol.taken", scans.map(entry)) : el("p.muted", "None yet."),
  ];
}

function mark(scan) {
  const unknown = scan.phase !== "done" && state.link === "lost";
  return unknown ? el("span.standing", icon("unknown"), "Not known") : standing(scan);
}

function entry(scan) {
  const { id, plan, started_utc: utc } = scan;
  return el(
    "li",
    el(
      "a",
      { href: href("scan", id), "data-key": id },
      el(
        "div",
        el("span", `${sideName(plan.side)}, `, el("bdi", plan.position)),
        el("small", `${isToday(utc) ? time(utc) : day(utc)} · ${kindName(plan)}`),
      ),
      mark(scan),
    ),
  );
}
