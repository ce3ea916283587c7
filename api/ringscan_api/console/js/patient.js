// The patient display: the breathing cue, and nothing else.

import { el, fill, setText } from "./core/dom.js";
import { afterSignInLink, token } from "./core/session.js";
import { dial } from "./cue/dial.js";
import { fromConsoles, fromService } from "./cue/feeds.js";
import { KEYS_CHANNEL, TICK_MS } from "./cue/steps.js";

const face = dial();
const banner = el("p.simulated", { hidden: true }, el("strong", "SIMULATED"));
const remark = el("p.remark", { role: "status" });

afterSignInLink(() => {
  const feed = token() ? fromService() : fromConsoles();
  fill(
    document.body,
    el("main.patient", el("h1.unseen", "Patient display"), banner, face.node, remark),
  );
  setInterval(() => draw(feed()), TICK_MS);
  draw(feed());
});

// This window may have the focus while the operator looks at the console.
const consoles = new BroadcastChannel(KEYS_CHANNEL);
addEventListener("keydown", ({ key, repeat }) => {
  if (!repeat && (key === "Escape" || key === "F9")) consoles.postMessage(key);
});

function draw({ cue, linked, simulated }) {
  const lost = !linked && !cue.rehearsal;
  face.show(cue);
  if (simulated !== undefined) banner.hidden = !simulated;
  remark.classList.toggle("lost", lost);
  if (lost) setText(remark, "Not connected. Please listen to the operator.");
  else setText(remark, cue.rehearsal ? "Practice, with no light" : "");
}
