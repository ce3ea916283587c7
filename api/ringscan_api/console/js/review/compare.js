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
  const panes = el("div.panes", el("div.placeholder", busy("Loading…")));
  const leave = newestOnly(signal);
  attempt(
    async () => {
      const scan = await get(scanPath(id), {}, signal);
      const scans = await allScans({ subject: scan.plan.subject }, signal);
      const pair = (name) => fill(panes, pairOf(scan, scans, PAIRINGS[name], leave()));
      const names = Object.keys(PAIRINGS);
      const pairing = choice(
        "Pairing",
        "pairing",
        names.map((name) => [name, name]),
        pair,
      );
      const first = names.find((name) => partners(scan, scans, PAIRINGS[name]).length) ?? names[0];
      pairing.node.classList.add("unlabelled");
      pairing.show(first);
      pair(first);
      fill(title, el("bdi", scan.plan.subject));
      head.append(pairing.node);
    },
    (problem) => fill(panes, el("div.placeholder", problemCallout(problem))),
  );
  return el("div.card.stage.compare", head, panes);
}

/** The likeliest first: complete, then the same position, then a good verdict, then the newest. */
function partners({ plan }, scans, { fits }) {
  const score = (one) =>
    4 * (one.outcome === "completed") +
    2 * (one.plan.position === plan.position) +
    (one.verdict === "good");
  return scans
    .filter((one) => one.frames && one.plan.kind === plan.kind && fits(plan, one.plan))
    .sort((a, b) => score(b) - score(a));
}

function pairOf(scan, scans, pairing, signal) {
  const others = partners(scan, scans, pairing);
  const own = pane([scan], signal);
  if (!others.length) return [own, el("div.placeholder", pairing.none)];
  return pairing.order(scan, others[0]) < 0
    ? [own, pane(others, signal)]
    : [pane(others, signal), own];
}

function pane(choices, signal) {
  const view = picture();
  const heading = el("div.card-head");
  const leave = newestOnly(signal);
  function show({ id }) {
    const own = leave();
    const fail = (problem) => view.say(problemCallout(problem));
    let review;
    const draw = onChange(() => {
      const { plan } = review.scan;
      const name = el(
        "a.link",
        { href: href("scan", id) },
        `${breastName(plan.side)}, visit `,
        el("bdi", plan.visit),
      );
      fill(heading, el("h2", name), standing(review.scan));
      attempt(() => showFirstPicture(view, review, own), fail);
    });
    view.say(busy("Loading…"));
    followReview(
      id,
      own,
      (latest) => {
        review = latest;
        draw([review.pictures, review.scan.plan, review.scan.verdict, isChecking(review.scan)]);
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
