// Which cue belongs to which moment of a scan. Both screens get theirs here.

import { REST, STILL, isHeld } from "./steps.js";

const BREATH_IN_S = 3;
const BREATHE_MS = 2500;
/** The rig confirms within this time that the light has ended, unless something is wrong. */
const CONFIRM_MS = 500;
/** The shutter opens and the ring gets up to speed in this time, while she already holds. */
const RUN_UP_S = 0.6;
const UNCONFIRMED = Symbol("The light has been told to end.");
/** Unlike STILL itself, it ends as a scan does: with "Breathe". */
const TESTING = { ...STILL };

/** `news` is the service's cue document, `ageS` old, or null. Gives null if there is no light. */
export function scanCue(news, ageS, countdownS) {
  if (!news?.known) return STILL;
  const { phase, countdown_left_s, acquiring_left_s, light_possible } = news;
  if (phase === "countdown")
    return countingDown(news, Math.max(countdown_left_s - ageS, 0), countdownS);
  if (phase === "acquiring") return scanning(news, Math.max(acquiring_left_s - ageS, 0));
  // The test pulses go into a closed shutter. She need not hold her breath for those after a scan.
  if (news.test_pulse_due) return TESTING;
  return light_possible && phase !== "preparing" ? UNCONFIRMED : null;
}

/** Null once it is over. */
export function rehearsalCue(plan, elapsedS, countdownS) {
  const leftS = countdownS + RUN_UP_S + plan.duration_s - elapsedS;
  if (leftS <= 0) return null;
  const counting = elapsedS < countdownS;
  const cue = counting
    ? countingDown(plan, countdownS - elapsedS, countdownS)
    : scanning(plan, leftS);
  return { ...cue, rehearsal: true };
}

/** Passes cues through. When they end in the dark, she is told to breathe, and then to rest. */
export function withRelease() {
  let [shown, untilMs, doubtedAtMs] = [REST, 0, null];
  return (cue) => {
    const nowMs = performance.now();
    doubtedAtMs = cue === UNCONFIRMED ? (doubtedAtMs ?? nowMs) : null;
    if (cue === UNCONFIRMED && nowMs - doubtedAtMs <= CONFIRM_MS) return shown;
    if (cue === UNCONFIRMED || cue === STILL) [shown, untilMs] = [STILL, 0];
    else if (cue) [shown, untilMs] = [cue, nowMs + BREATHE_MS];
    else shown = nowMs < untilMs ? { step: "breathe", rehearsal: shown.rehearsal } : REST;
    return shown;
  };
}

/** A woman who was let breathe in the middle of a hold is not told to hold again in that scan. */
export function withNoSecondHold() {
  let [held, released] = [false, false];
  return {
    release: () => (released = true),
    pass(cue) {
      if (cue.step === "still") released ||= held;
      else if (!isHeld(cue)) released = false;
      held = isHeld(cue);
      return held && released ? { ...STILL, released } : cue;
    },
  };
}

function countingDown({ kind }, leftS, totalS) {
  const step = kind === "timelapse" ? "normal" : leftS > BREATH_IN_S ? "soon" : "in";
  return { step, counting: true, leftS, totalS };
}

function scanning({ kind, duration_s }, leftS) {
  return { step: kind === "timelapse" ? "normal" : "hold", leftS, totalS: duration_s };
}
