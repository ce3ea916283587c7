// Who is to be scanned, and how.

import { el, fill, refill, setText } from "../core/dom.js";
import { colours, heights, seconds } from "../core/format.js";
import { icon } from "../core/icons.js";
import { mayOperate, state, watch } from "../core/state.js";
import { button, choice, field } from "../core/widgets.js";
import { rehearse } from "../cue/conductor.js";
import { lampsOff, warmUp } from "../shell/commands.js";
import { chooseProtocol, draftPlan, edit, protocol } from "./draft.js";
import { estimate } from "./estimate.js";
import { prepareScan } from "./prepare-scan.js";
import { returningSubjects } from "./returning.js";

const LONGEST_S = { volume: 60, timelapse: 600 };

export function planView(signal) {
  const onsubmit = (event) => {
    event.preventDefault();
    if (!whyNotThisScan()) prepareScan(draftPlan());
  };
  const duration = el("input", {
    ...{ type: "number", name: "duration_s", required: true, min: 0, step: "any" },
    oninput: () => edit({ duration_s: duration.valueAsNumber }),
  });
  const durationLabel = el("span");
  const protocols = choice(
    "Protocol",
    "protocol",
    state.setup.protocols.map(({ name, description, plan }) => [
      name,
      [
        el("strong", { title: description }, name),
        el("small", `${colours(plan)} · ${seconds(plan.duration_s)} · ${heights(plan)}`),
      ],
    ]),
    (name) => chooseProtocol(state.setup.protocols.find((one) => one.name === name)),
  );
  protocols.node.classList.add("stacked");
  watch(
    () => [protocol(), state.draft.duration_s],
    ([{ name, kind }, durationS]) => {
      protocols.show(name);
      setText(durationLabel, kind === "volume" ? "Breath-hold (s)" : "Duration (s)");
      duration.max = LONGEST_S[kind];
      if (!Object.is(duration.valueAsNumber, durationS)) duration.value = durationS ?? "";
    },
    signal,
  );
  const onRehearse = () => duration.reportValidity() && rehearse(draftPlan());
  return el(
    "form.stage-view",
    { onsubmit, autocomplete: "off" },
    el(
      "div.stage-body.plan",
      el("div.plan-fields", who(signal), protocols.node),
      el(
        "div.plan-cost",
        el(
          "div.row",
          field(durationLabel, duration),
          button("plain", "wave", "Rehearse without light", onRehearse),
        ),
        estimate(signal),
      ),
    ),
    actions(signal),
  );
}

function who(signal) {
  const text = (name, attributes) => {
    const input = el("input", {
      ...{
        name,
        required: true,
        maxlength: 64,
        spellcheck: "false",
        pattern: ".*\\S.*",
        ...attributes,
      },
      oninput: () => edit({ [name]: input.value }),
    });
    watch(
      () => state.draft[name],
      (value) => input.value !== value && (input.value = value),
      signal,
    );
    return input;
  };
  const sides = choice(
    "Side",
    "side",
    [
      ["right", "Right"],
      ["left", "Left"],
      ["phantom", "Phantom"],
    ],
    (side) => edit({ side }),
  );
  watch(() => state.draft.side, sides.show, signal);
  const usual = el("datalist", { id: "positions" });
  watch(
    () => protocol().positions,
    (positions) =>
      fill(
        usual,
        positions.map((value) => el("option", { value })),
      ),
    signal,
  );
  const visit = text("visit");
  return [
    el(
      "div.pair",
      field("Subject", text("subject", { "data-first": true })),
      field("Visit", visit),
      returningSubjects(signal, () => visit.focus()),
    ),
    el("div.pair", sides.node, field("Position", text("position", { list: "positions" })), usual),
  ];
}

function actions(signal) {
  const submit = el("button.button.primary.large", "Prepare", icon("next"));
  const reason = el("p.muted");
  const lamps = el("div");
  watch(
    whyNotThisScan,
    (why) => {
      submit.ariaDisabled = why ? "true" : null;
      setText(reason, why ?? "Prepare runs the checks. No light reaches the skin.");
    },
    signal,
  );
  watch(
    () => !whyNot() && (state.rig.lamps === "off" ? "Warm up lamps" : "Lamps off"),
    (text) =>
      refill(
        lamps,
        text &&
          button("plain", "lamp", text, text === "Lamps off" ? lampsOff : warmUp, {
            "data-key": "lamps",
          }),
      ),
    signal,
  );
  return el("div.actions", submit, reason, lamps);
}

function whyNotThisScan() {
  const unfit = state.rig?.needed_for_patients.length > 0 && state.draft.side !== "phantom";
  return whyNot() ?? (unfit ? "This rig scans phantoms only. Choose Phantom as the side." : null);
}

function whyNot() {
  if (!mayOperate()) return "This token may watch and stop, but not scan.";
  if (!state.rig) return "There is no connection to the rig.";
  if (state.rig.fault) return "Reset the fault first.";
  return state.rig.state === "standby" ? null : "The rig is busy.";
}
