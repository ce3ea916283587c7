// The patient display. It has no token and calls no route: consoles in this browser send it the
// cue, and nothing else.

import { el, fill, setText } from "./core/dom.js";
import { dial } from "./cue/dial.js";
import { CHANNEL, CUES } from "./cue/steps.js";

const SILENCE_MS = 1500;

const heard = new Map();
const cue = dial();
const banner = el("p.simulated", { hidden: true }, el("strong", "SIMULATED"));
const remark = el("p.remark", { role: "status" });
fill(
  document.body,
  el("main.patient", el("h1.unseen", "Patient display"), banner, cue.node, remark),
);

new BroadcastChannel(CHANNEL).onmessage = ({ data }) => {
  heard.set(data.sender, { ...data, atMs: performance.now() });
  draw();
};
setInterval(draw, 100);
draw();

function draw() {
  const nowMs = performance.now();
  for (const [sender, { atMs }] of heard) if (nowMs - atMs > SILENCE_MS) heard.delete(sender);
  const [best] = [...heard.values()].sort((a, b) => weight(b) - weight(a));
  const lost = !best || !(best.linked || best.cue.rehearsal);
  remark.classList.toggle("lost", lost);
  setText(
    remark,
    lost
      ? "Not connected. Please listen to the operator."
      : best.cue.rehearsal
        ? "Practice, with no light"
        : "",
  );
  if (!best) return cue.show({ step: "rest" });
  banner.hidden = !best.simulated;
  const { leftS } = best.cue;
  cue.show({ ...best.cue, leftS: leftS && Math.max(leftS - (nowMs - best.atMs) / 1000, 0) });
}

function weight({ cue: { step }, linked }) {
  return 2 * CUES[step].rank + Number(linked);
}
