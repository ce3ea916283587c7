// Where the patient display gets its cue. Neither source holds anything about anybody.
// Each gives a function that returns `{ cue, linked, simulated }` for the present moment.

import { follow } from "../core/events.js";
import { CHANNEL, CUES } from "./steps.js";
import { scanCue, withRelease } from "./timeline.js";

const SILENCE_MS = 1500;

/** From the consoles in this browser. It needs no token, and shows their rehearsals too. */
export function fromConsoles() {
  const heard = new Map();
  new BroadcastChannel(CHANNEL).onmessage = ({ data }) =>
    heard.set(data.sender, { ...data, atMs: performance.now() });
  const weight = ({ cue, linked }) => 2 * CUES[cue.step].rank + Number(linked);
  return () => {
    const nowMs = performance.now();
    for (const [sender, { atMs }] of heard) if (nowMs - atMs > SILENCE_MS) heard.delete(sender);
    const [best] = [...heard.values()].sort((a, b) => weight(b) - weight(a));
    if (!best) return { cue: { step: "rest" }, linked: false };
    const { leftS } = best.cue;
    return {
      ...best,
      cue: { ...best.cue, leftS: leftS && Math.max(leftS - (nowMs - best.atMs) / 1000, 0) },
    };
  };
}

/** From the service, for a display on another computer. */
export function fromService() {
  const release = withRelease();
  let [news, heardAtMs, countdownS] = [null, 0, 0];
  follow({
    stream: "/cue/events",
    poll: "/cue",
    onHeard(latest) {
      [news, heardAtMs] = [latest, performance.now()];
      countdownS = news.phase === "countdown" ? Math.max(countdownS, news.countdown_left_s) : 0;
    },
    onLost: () => (news = null),
  });
  return () => {
    const cue = news && scanCue(news, news, (performance.now() - heardAtMs) / 1000, countdownS);
    return { cue: release(cue), linked: Boolean(news), simulated: news?.simulated };
  };
}
