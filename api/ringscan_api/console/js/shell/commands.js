// Every command that the console sends to the rig. A refusal becomes a notice in the top bar.

import { command, scanPath, urgent } from "../core/api.js";
import { mayOperate, scanIsRunning, state, update } from "../core/state.js";
import { attempt } from "../core/tasks.js";
import { KEYS_CHANNEL } from "../cue/steps.js";

/** A Start that could not be sent at once must not fire later, when nobody expects it. */
const START_PATIENCE_MS = 2000;

let startedId = null;
let starting = new AbortController();

export const stop = () => endLight("Stop", "/rig/stop");
export const abort = () => endLight("Abort", scanPath(state.scan.id, "/abort"));
export const reset = () => run("Reset", () => command("POST", "/rig/reset"));
export const warmUp = () => run("Warming up", () => command("POST", "/rig/warmup"));
export const lampsOff = () => run("Turning the lamps off", () => command("POST", "/rig/shutdown"));

export function prepare(plan, onPrepared) {
  return run("Prepare", async () => onPrepared(await command("POST", "/scans", plan)));
}

export function start() {
  startedId = state.scan.id;
  starting = new AbortController();
  const signal = AbortSignal.any([starting.signal, AbortSignal.timeout(START_PATIENCE_MS)]);
  return run("Start", () => command("POST", scanPath(startedId, "/start"), undefined, signal));
}

export function listenForKeys() {
  addEventListener("keydown", onKey, { capture: true });
  new BroadcastChannel(KEYS_CHANNEL).onmessage = ({ data }) => obey(data);
}

function onKey(event) {
  // A held key must not press whichever button takes the focus next.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.key === "F9") event.preventDefault();
  if (!event.repeat) obey(event.key);
}

function obey(key) {
  if (key === "F9") stop();
  if (key !== "Escape") return;
  if (state.rehearsal) update({ rehearsal: null });
  // An abort names its scan, and without the link it is not known which one is running.
  if (state.link !== "live") stop();
  // A viewer may not abort, but anyone may stop.
  else if (lightMayFollow()) (mayOperate() ? abort : stop)();
}

function lightMayFollow() {
  if (!scanIsRunning()) return false;
  const { id, phase } = state.scan;
  return phase === "countdown" || phase === "acquiring" || id === startedId;
}

function endLight(name, path) {
  starting.abort();
  const answer = urgent(path);
  update({ notice: null, rehearsal: null });
  return attempt(
    () => answer,
    ({ cause }) => {
      const text = `${cause} Light may be on: press the rig's emergency stop.`;
      update({ notice: { title: `${name} was NOT confirmed`, text } });
    },
  );
}

function run(name, request) {
  update({ notice: null });
  return attempt(request, ({ status, message }) => {
    const title = `${name} was ${status ? "refused" : "not confirmed"}`;
    update({ notice: { title, text: message } });
  });
}
