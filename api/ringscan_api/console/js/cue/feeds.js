// Where the patient display gets its cue. Neither source holds anything about anybody.
// Each gives a function that returns `{ cue, linked, simulated }` for the present moment.

import { follow } from "../core/events.js";
import { CHANNEL, CUES } from "./steps.js";
import { scanCue, withRelease } from "./timeline.js";

const SILENCE_MS = 1500;
/** A console that is reloaded mid-scan is back within this time. */
const RELOAD_MS = 4000;

/** From the consoles in this browser. It needs no token, and shows their rehearsals too. */
export function fromConsoles() {
  const heard = new Map();
  new BroadcastChannel(CHANNEL).onmessage = ({ data }) =>
    heard.set(data.sender, { ...data, atMs: performance.now() });
  const weight = ({ cue, linked }) => 2 * CUES[cue.step].rank + Number(linked);
  return () => {
    const ageMs = ({ atMs }) => performance.now() - atMs;
    for (const [sender, news] of heard) if (ageMs(news) > RELOAD_MS) heard.delete(sender);
    const all = [...heard.values()].map((news) => aged(news, ageMs(news)));
    const informed = all.some(({ linked, silent }) => linked && !silent);
    const [best] = all
      .filter(({ cue, silent }) => !silent || (!informed && outlivesItsConsole(cue)))
      .sort((a, b) => weight(b) - weight(a));
    return best ?? { cue: { step: "rest" }, linked: false };
  };
}

function aged({ cue, linked, simulated }, ageMs) {
  const silent = ageMs > SILENCE_MS;
  const leftS = cue.leftS && Math.max(cue.leftS - ageMs / 1000, 0);
  const holdHasBegun = silent && cue.step === "in" && !leftS;
  return {
    cue: holdHasBegun ? { step: "hold", rehearsal: cue.rehearsal } : { ...cue, leftS },
    ...{ linked: linked && !silent, simulated, silent },
  };
}

const outlivesItsConsole = ({ step, leftS, rehearsal }) =>
  !rehearsal && (step === "in" || step === "hold") && leftS !== 0;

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
