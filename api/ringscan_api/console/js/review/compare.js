// Two scans of one subject: left beside right, or visit beside visit.

import { allScans, get, scanPath } from "../core/api.js";
import { el, fill } from "../core/dom.js";
import { breastName, colours, dayAndTime, kindName, sideName } from "../core/format.js";
import { icon } from "../core/icons.js";
import { picture } from "../core/picture.js";
import { href } from "../core/router.js";
import { onChange } from "../core/state.js";
import { attempt, newestOnly } from "../core/tasks.js";
import { busy, choice, problemCallout, standing } from "../core/widgets.js";
import { followReview } from "./follow.js";
import { showFirstPicture } from "./pictures.js";
import { isChecking } from "./verdict.js";

/** `fits` finds a scan's partners, and `order` says which stands on the screen's left. */
const PAIRINGS = {
  "Left beside right": {
    fits: (a, b) => a.visit === b.visit && a.side !== b.side,
    // Seen from the front, as the pictures are.
    order: (a) => (a.plan.side === "right" ? -1 : 1),
    none: "This visit has no such scan of the other breast.",
  },
  "Visit beside visit": {
    fits: (a, b) => a.visit !== b.visit && a.side === b.side,
    order: (a, b) => Date.parse(a.started_utc) - Date.parse(b.started_utc),
    none: "No other visit has such a scan of this breast.",
  },
};

export function comparePage(signal, id = "") {
  const title = el("h1", { tabindex: -1, "data-first": true }, "Compare");
  const head = el(
    "div.stage-head",
    el(
      "a.button.plain",
      { href: href("scan", id), "aria-label": "Back to the scan" },
      icon("back"),
    ),
    title,
  );
  const panes = el("div.panes");
  const switcher = el("div");
  const leave = newestOnly(signal);
  const names = Object.keys(PAIRINGS);
  let chosen;

  async function load(own) {
    fill(switcher);
    fill(panes, el("div.placeholder", busy("Loading…")));
    const scan = await get(scanPath(id), {}, own);
    const scans = await allScans({ subject: scan.plan.subject }, own);
    const next = newestOnly(own);
    const pair = (name) => {
      chosen = name;
      fill(panes, pairOf(scan, scans, PAIRINGS[name], next(), reload));
    };
    const pairing = choice(
      "Pairing",
      "pairing",
      names.map((name) => [name, name]),
      pair,
    );
    pairing.node.classList.add("unlabelled");
    pair(chosen ?? names.find((name) => partners(scan, scans, PAIRINGS[name]).length) ?? names[0]);
    pairing.show(chosen);
    fill(title, el("bdi", scan.plan.subject));
    fill(switcher, pairing.node);
  }

  function reload() {
    attempt(
      () => load(leave()),
      (problem) => fill(panes, el("div.placeholder", problemCallout(problem))),
    );
  }

  reload();
  head.append(switcher);
  return el("div.card.stage.compare", head, panes);
}

/** The likeliest first: complete, then the same position, then a good verdict, then the newest. */
function partners({ plan }, scans, { fits }) {
  const score = (one) =>
    4 * (one.outcome === "completed") +
    2 * (one.plan.position === plan.position) +
    (one.verdict === "good");
  return scans
    .filter((one) => one.plan.kind === plan.kind && one.plan.purpose === plan.purpose)
    .filter((one) => one.frames && fits(plan, one.plan))
    .sort((a, b) => score(b) - score(a));
}

function pairOf(scan, scans, pairing, signal, onCorrected) {
  const others = partners(scan, scans, pairing);
  const own = pane([scan], signal, onCorrected);
  if (!others.length) return [own, el("div.placeholder", pairing.none)];
  const other = pane(others, signal, onCorrected);
  return pairing.order(scan, others[0]) < 0 ? [own, other] : [other, own];
}

/** A scan that has been corrected since it was paired may be somebody else's. */
function pane(choices, signal, onCorrected) {
  const view = picture();
  const heading = el("div.card-head");
  const leave = newestOnly(signal);
  function show({ id, plan }) {
    const own = leave();
    const fail = (problem) => view.say(problemCallout(problem));
    let review;
    const draw = onChange(() => {
      const name = el(
        "a.link",
        { href: href("scan", id) },
        `${breastName(plan.side)}, visit `,
        el("bdi", plan.visit),
      );
      fill(heading, el("h2", name), standing(review.scan));
      attempt(() => showFirstPicture(view, review, own), fail);
    });
    fill(heading);
    view.say(busy("Loading…"));
    followReview(
      id,
      own,
      (latest) => {
        const { subject, side } = latest.scan.plan;
        if (subject !== plan.subject || side !== plan.side) return onCorrected();
        review = latest;
        draw([review.pictures, review.scan.verdict, isChecking(review.scan)]);
      },
      ({ cause }) => review || view.say(cause),
    );
  }
  const select = el(
    "select",
    {
      "aria-label": "Scan to show",
      disabled: choices.length < 2,
      onchange: () => show(choices[select.selectedIndex]),
    },
    choices.map(({ plan, started_utc }) =>
      el(
        "option",
        `${dayAndTime(started_utc)} · ${sideName(plan.side)}, ${plan.position} · ${kindName(plan)}, ${colours(plan)}`,
      ),
    ),
  );
  show(choices[0]);
  return el("div.pane", heading, select, view.node);
}
