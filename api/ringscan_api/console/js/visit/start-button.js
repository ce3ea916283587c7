// Start takes one press, but only a deliberate one. It wakes after a moment in which nothing was
// pressed, so a held key, a burst of presses or a double click meant for Prepare cannot reach it.

import { el } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { start } from "../shell/commands.js";

const QUIET_MS = 700;

export function startButton(signal) {
  const node = el("button.button.start", { type: "button", onclick }, icon("play"), "Start");
  let waking;

  function sleep() {
    node.ariaDisabled = "true";
    clearTimeout(waking);
    waking = setTimeout(() => (node.ariaDisabled = null), QUIET_MS);
  }

  function onclick() {
    const awake = !node.ariaDisabled;
    sleep();
    if (awake) start();
  }

  const onPress = (event) => (node.ariaDisabled || event.repeat) && sleep();
  addEventListener("keydown", onPress, { capture: true, signal });
  addEventListener("pointerdown", onPress, { capture: true, signal });
  sleep();
  return node;
}
