// Turns the scan, or a rehearsal, into the breathing cue: for this page and the patient display.

import { scanIsRunning, state, update, watch } from "../core/state.js";
import { CHANNEL, CUES } from "./steps.js";

const TICK_MS = 100;
const BREATH_IN_S = 3;
const BREATHE_MS = 3000;

export function conduct() {
  const channel = new BroadcastChannel(CHANNEL);
  const sender = crypto.randomUUID();
  let breatheUntilMs = 0;
  let rehearsed = false;

  function tick() {
    const nowMs = performance.now();
    if (state.rehearsal && (scanIsRunning() || !rehearsalCue(nowMs))) update({ rehearsal: null });
    let cue = state.rehearsal ? rehearsalCue(nowMs) : scanCue(nowMs);
    if (cue) {
      // However a scan ends, and when the link is lost too, she is told to breathe.
      breatheUntilMs = nowMs + BREATHE_MS;
      rehearsed = Boolean(state.rehearsal);
    }
    const releasing = nowMs < breatheUntilMs;
    cue = { step: releasing ? "breathe" : "rest", ...cue, rehearsal: releasing && rehearsed };
    channel.postMessage({ sender, cue, linked: state.link === "live", simulated: state.simulated });
    if (CUES[cue.step].rank || CUES[state.cue.step].rank) update({ cue });
  }

  setInterval(tick, TICK_MS);
  // A hidden tab's timers slow down, but its snapshots keep coming.
  watch(() => [state.heardAtMs, state.link, state.rehearsal], tick);
}

export function rehearse(plan) {
  update({ rehearsal: { plan, startedAtMs: performance.now() } });
}

function scanCue(nowMs) {
  if (state.link !== "live" || !state.scan) return null;
  const { plan, phase, countdown_left_s, acquiring_left_s } = state.scan;
  const ageS = (nowMs - state.heardAtMs) / 1000;
  if (phase === "countdown") return countingDown(plan, Math.max(countdown_left_s - ageS, 0));
  if (phase === "acquiring") return scanning(plan, Math.max(acquiring_left_s - ageS, 0));
  return null;
}

/** On a rig the shutter opens and the ring gets up to speed in this time, while she holds. */
const RUN_UP_S = 0.6;

function rehearsalCue(nowMs) {
  const { plan, startedAtMs } = state.rehearsal;
  const countdownLeftS = state.setup.countdown_s - (nowMs - startedAtMs) / 1000;
  if (countdownLeftS > 0) return countingDown(plan, countdownLeftS);
  const leftS = countdownLeftS + RUN_UP_S + plan.duration_s;
  return leftS > 0 ? scanning(plan, leftS) : null;
}

function countingDown(plan, leftS) {
  const step = plan.kind === "timelapse" ? "normal" : leftS > BREATH_IN_S ? "soon" : "in";
  return { step, counting: true, leftS, totalS: state.setup.countdown_s };
}

function scanning(plan, leftS) {
  return { step: plan.kind === "timelapse" ? "normal" : "hold", leftS, totalS: plan.duration_s };
}
