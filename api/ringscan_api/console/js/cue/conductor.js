// Turns the scan, or a rehearsal, into the breathing cue: for this page and the patient display.

import { scanIsRunning, state, update, watch } from "../core/state.js";
import { CHANNEL, TICK_MS } from "./steps.js";
import { rehearsalCue, scanCue, withRelease } from "./timeline.js";

const secondsSince = (atMs) => (performance.now() - atMs) / 1000;

/** Call before `follow`, which also listens for the page's end. */
export function conduct() {
  const channel = new BroadcastChannel(CHANNEL);
  const sender = crypto.randomUUID();
  const release = withRelease();
  let leaving = false;
  // A reload drops this page's link, but the scan goes on, so she must not be told to breathe.
  addEventListener("pagehide", () => (leaving = true));
  addEventListener("pageshow", () => (leaving = false));

  function tick() {
    if (leaving) return;
    if (state.rehearsal && (scanIsRunning() || !cueNow())) update({ rehearsal: null });
    const cue = release(cueNow(), Boolean(state.rehearsal));
    channel.postMessage({ sender, cue, linked: state.link === "live", simulated: state.simulated });
    if (cue.step !== "rest" || state.cue.step !== "rest") update({ cue });
  }

  setInterval(tick, TICK_MS);
  // A hidden tab's timers slow down, but its snapshots keep coming.
  watch(() => [state.heardAtMs, state.link, state.rehearsal], tick);
}

export function rehearse(plan) {
  update({ rehearsal: { plan, startedAtMs: performance.now() } });
}

function cueNow() {
  const { rehearsal, link, scan, heardAtMs, setup } = state;
  if (rehearsal)
    return rehearsalCue(rehearsal.plan, secondsSince(rehearsal.startedAtMs), setup.countdown_s);
  return link === "live" && scan
    ? scanCue(scan.plan, scan, secondsSince(heardAtMs), setup.countdown_s)
    : null;
}
