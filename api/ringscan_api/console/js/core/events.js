// Follows the service's snapshots, and takes silence for "not known".

import { Problem, get, send } from "./api.js";
import { signOut } from "./session.js";
import { state, update } from "./state.js";
import { pause } from "./tasks.js";

/** Snapshots come at least every 0.5 s. */
const SILENCE_MS = 1400;
const GIVE_UP_MS = 5000;
const RETRY_MS = 500;
const POLL_MS = 200;
const STREAM_LANES = ["stream-1", "stream-2"];

let silence;

export async function followService() {
  silence = setTimeout(loseLink, GIVE_UP_MS);
  // A hidden or frozen page's timers run late, and it must not wake up showing an old state.
  document.addEventListener("visibilitychange", () => {
    if (state.link === "live" && performance.now() - state.heardAtMs > SILENCE_MS) loseLink();
  });
  addEventListener("pagehide", loseLink);
  for (;;) {
    try {
      await listen();
    } catch (error) {
      if (error instanceof Problem && error.status === 401) return signOut(error.cause);
      loseLink();
      await pause(RETRY_MS);
    }
  }
}

async function listen() {
  for (const lane of STREAM_LANES) {
    await navigator.locks.request(lane, { ifAvailable: true }, (free) => free && readStream());
  }
  // Other tabs hold both streams.
  hear(await get("/snapshot"));
  await pause(POLL_MS);
}

/** Never returns: a stream that ends is a lost link. EventSource cannot send the token. */
async function readStream() {
  const hangUp = new AbortController();
  let patience = setTimeout(() => hangUp.abort(), GIVE_UP_MS);
  const response = await send("GET", "/events", { signal: hangUp.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read();
    clearTimeout(patience);
    if (done) throw new Error("The event stream ended.");
    patience = setTimeout(() => hangUp.abort(), GIVE_UP_MS);
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    // Each snapshot is whole, so of a backlog only the newest matters.
    const newest = lines.findLast((line) => line.startsWith("data:"));
    if (newest) hear(JSON.parse(newest.slice("data:".length)));
  }
}

function hear({ rig, scan }) {
  clearTimeout(silence);
  silence = setTimeout(loseLink, SILENCE_MS);
  // Outside the stream's loop, so that a fault in a view is logged and not taken for a lost link.
  queueMicrotask(() =>
    update({ link: "live", rig, scan, simulated: rig.simulated, heardAtMs: performance.now() }),
  );
}

function loseLink() {
  update({ link: "lost", rig: null });
}
