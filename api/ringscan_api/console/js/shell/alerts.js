// The strips under the status bar: a lost link, a fault, a refusal, a scan on another page.

import { el, fill } from "../core/dom.js";
import { breastName, time } from "../core/format.js";
import { icon } from "../core/icons.js";
import { href } from "../core/router.js";
import { mayOperate, scanIsRunning, state, update, watch } from "../core/state.js";
import { button } from "../core/widgets.js";
import { CUES } from "../cue/steps.js";
import { reset } from "./commands.js";

export function alerts() {
  return [
    slot("alert", () => state.link === "lost", lostLink),
    slot("alert", () => state.rig?.fault, fault),
    slot("alert", () => state.notice, notice),
    slot("status", () => state.rig?.starting && !state.rig.fault, startingUp),
    slot("status", () => state.rig?.needed_for_patients.join(", "), phantomsOnly),
    slot("status", scanElsewhere, runningScan),
  ];
}

function slot(role, select, draw) {
  const node = el("div", { role });
  watch(select, (value) => fill(node, value && draw(value)));
  return node;
}

function strip(tone, shape, title, text, action) {
  return el(
    `div.strip.${tone}`,
    icon(shape),
    el("div", el("strong", title), el("p", text)),
    action,
  );
}

function lostLink() {
  return strip(
    "lost",
    "unknown",
    "No connection to the rig",
    "Assume that light may be on, and let the patient breathe. Stop may not get through: if a scan " +
      "was running, press the rig's emergency stop. Reconnecting…",
  );
}

function fault({ cause, remedy, latched_utc }) {
  async function onReset({ currentTarget: pressed }) {
    if (pressed.ariaDisabled) return;
    pressed.ariaDisabled = "true";
    fill(pressed, icon("running"), "Resetting…");
    await reset();
    pressed.ariaDisabled = null;
    fill(pressed, icon("repeat"), "Reset");
  }
  return strip(
    "fault",
    "warning",
    `Fault at ${time(latched_utc)}: ${cause}`,
    remedy,
    mayOperate()
      ? button("light", "repeat", "Reset", onReset)
      : el("p", "An operator must reset it."),
  );
}

function notice({ title, text }) {
  const dismiss = button("plain", null, "Dismiss", () => update({ notice: null }));
  return strip("notice", "failed", title, text, dismiss);
}

function startingUp() {
  return strip(
    "info",
    "running",
    "The rig is starting",
    "It is making itself safe and recovering scans.",
  );
}

function phantomsOnly(needed) {
  return strip(
    "notice",
    "warning",
    "Phantoms only",
    `Before a patient, this rig needs: ${needed}.`,
  );
}

function scanElsewhere() {
  if (state.link !== "live" || !scanIsRunning() || state.route.page === "visit") return null;
  return { plan: state.scan.plan, phase: state.scan.phase, step: state.cue.step };
}

function runningScan({ plan, phase, step }) {
  return strip(
    "info",
    "visit",
    `A scan is ${phase === "countdown" ? "counting down" : phase}: ${CUES[step].words}`,
    [el("bdi", plan.subject), ` · ${breastName(plan.side)}`],
    el("a.button.plain", { href: href("visit") }, "Go to the scan"),
  );
}
