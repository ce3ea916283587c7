// Which cue belongs to which moment of a scan.

const BREATH_IN_S = 3;
const BREATHE_MS = 2500;
/** The shutter opens and the ring gets up to speed in this time, while she already holds. */
const RUN_UP_S = 0.6;

/** `ageS` has passed since the service said so. Null unless light is near or on. */
export function scanCue(plan, { phase, countdown_left_s, acquiring_left_s }, ageS, countdownS) {
  if (phase === "countdown")
    return countingDown(plan, Math.max(countdown_left_s - ageS, 0), countdownS);
  if (phase === "acquiring") return scanning(plan, Math.max(acquiring_left_s - ageS, 0));
  return null;
}

/** Null once it is over. */
export function rehearsalCue(plan, elapsedS, countdownS) {
  if (elapsedS < countdownS) return countingDown(plan, countdownS - elapsedS, countdownS);
  const leftS = countdownS + RUN_UP_S + plan.duration_s - elapsedS;
  return leftS > 0 ? scanning(plan, leftS) : null;
}

/** Passes cues through. When they stop, however that comes about, she is told to breathe. */
export function withRelease() {
  let [untilMs, rehearsal] = [0, false];
  return (cue, isRehearsal = false) => {
    if (cue) [untilMs, rehearsal] = [performance.now() + BREATHE_MS, isRehearsal];
    return performance.now() < untilMs ? { step: "breathe", ...cue, rehearsal } : { step: "rest" };
  };
}

function countingDown({ kind }, leftS, totalS) {
  const step = kind === "timelapse" ? "normal" : leftS > BREATH_IN_S ? "soon" : "in";
  return { step, counting: true, leftS, totalS };
}

function scanning({ kind, duration_s }, leftS) {
  return { step: kind === "timelapse" ? "normal" : "hold", leftS, totalS: duration_s };
}
