// The projection, the verdict, and one press for what comes next.

import { get, scanPath } from "../core/api.js";
import { el, fill, focusIsIdle, refill } from "../core/dom.js";
import { otherSide } from "../core/format.js";
import { picture } from "../core/picture.js";
import { href } from "../core/router.js";
import { mayOperate, state, watch } from "../core/state.js";
import { attempt, newestOnly } from "../core/tasks.js";
import { busy, button, callout, exposureGauge, problemCallout } from "../core/widgets.js";
import { showFirstPicture } from "../review/pictures.js";
import { findings, isChecking, verdictBox, verdictOf } from "../review/verdict.js";
import { edit, startAfresh } from "./draft.js";
import { checksList } from "./prepare.js";
import { prepareScan } from "./prepare-scan.js";
import { savingProgress } from "./saving.js";
import { whatIsNext } from "./taken.js";

export function resultView(signal) {
  const view = picture();
  const [left, headline, found, exposure] = [
    el("div.result-picture"),
    el("div", { role: "status" }),
    el("div"),
    el("div.stack"),
  ];
  const next = newestOnly(signal);
  watch(
    () => verdictOf(state.scan),
    (verdict) => fill(headline, verdictBox(verdict)),
    signal,
  );
  watch(
    () => [state.scan.phase, state.scan.exposure, state.scan.warnings],
    () => fill(exposure, measuredExposure(state.scan)),
    signal,
  );
  watch(
    () => {
      const { phase, plan, quick_look, reconstruction } = state.scan;
      return [phase, plan, quick_look.state, reconstruction.state === "done"];
    },
    () => {
      const own = next();
      const { id, phase, frames, prepare_checks } = state.scan;
      const empty = phase === "done" && !frames;
      const failedCheck = empty && prepare_checks.some((check) => check.state === "failed");
      fill(left, failedCheck ? checksList(prepare_checks) : view.node);
      if (empty) return view.say("No frames were stored.");
      if (phase !== "done") return view.say(savingProgress(own));
      if (isChecking(state.scan)) return view.say(busy("Drawing the projection…"));
      attempt(
        async () => {
          const review = await get(scanPath(id, "/review"), {}, own);
          fill(found, findings(review.checks));
          await showFirstPicture(view, review, own);
        },
        (problem) => view.say(problemCallout(problem)),
      );
    },
    signal,
  );
  const open = el("a.link", { href: href("scan", state.scan.id) }, "Open in Review");
  watch(
    // Light that gave no frames still has an exposure record.
    () => state.scan.frames > 0 || wasLit(state.scan),
    (any) => (open.hidden = !any),
    signal,
  );
  return el(
    "div.stage-view",
    el("div.stage-body.result", left, el("div.stack.scrolls", headline, found, exposure, open)),
    actions(signal),
  );
}

const wasLit = ({ exposure }) => exposure?.basis === "measured" && exposure.pulses > 0;

function measuredExposure(scan) {
  return [
    scan.warnings.map((text) => callout("warning", text)),
    wasLit(scan) && exposureGauge("Skin exposure, at most", scan.exposure.upper_ratio),
  ];
}

function actions(signal) {
  const node = el("div.actions");
  watch(
    () => {
      const { plan, phase, verdict } = state.scan;
      const able = mayOperate() && state.rig?.state === "standby";
      const settled = !isChecking(state.scan);
      return {
        plan,
        done: phase === "done",
        dark: state.rig?.light_possible === false,
        able,
        settled,
        good: verdict === "good",
        next: whatIsNext(plan),
      };
    },
    (shown) => {
      const untouched = focusIsIdle();
      refill(node, shown.done ? buttons(shown) : whileSaving(shown));
      const own = state.draft.preparedId === state.scan.id;
      if (own && untouched) queueMicrotask(() => node.querySelector(".primary")?.focus());
    },
    signal,
  );
  return node;
}

function whileSaving({ dark }) {
  const text = dark
    ? "The light is off. Nobody needs to stay on the bed while the scan is saved."
    : "The light is not yet confirmed off. Keep the goggles on.";
  return el("p.muted", text);
}

function buttons({ plan, able, settled, good, next: { sameBreast, otherBreast, extra } }) {
  const again = (shape, text, changes) => [shape, text, () => prepareScan({ ...plan, ...changes })];
  const onward = [
    sameBreast && again("next", `Next: ${sameBreast.position}`, sameBreast),
    otherBreast && again("swap", `Other breast: ${otherSide(plan.side)}`, otherBreast),
  ].filter(Boolean);
  const repeat = again("repeat", "Repeat", {});
  const change = [null, "Change plan", () => edit({ showScan: false })];
  const finish = ["tick", "Finish visit", startAfresh];
  const advised = !good ? repeat : (onward[0] ?? finish);
  const more = good && extra ? [again("plus", `Add ${extra.position}`, extra)] : [];
  const others = [...onward, ...more, repeat, change, finish].filter((one) => one !== advised);
  const offered = able ? [advised, ...others] : [change, finish];
  return offered.map((one) =>
    button(able && settled && one === advised ? "primary" : "plain", ...one),
  );
}
