// How far a scan is on its way to the disk. Digitisers that record on board are downloaded first.

import { el, fill } from "../core/dom.js";
import { state, watch } from "../core/state.js";
import { bar } from "../core/widgets.js";

export function savingProgress(signal) {
  const node = el("div.saving");
  watch(
    () => stepOf(state.scan),
    ({ title, share, detail }) => fill(node, el("h2", title), bar(share), el("p", detail)),
    signal,
  );
  return node;
}

function stepOf({ frames, frames_planned, frames_on_board, downloaded }) {
  if (frames_on_board != null && !(downloaded >= 1)) {
    const share = downloaded ?? 0;
    const detail = `${Math.floor(100 * share)} %. Keep the digitisers switched on.`;
    return { title: "Downloading from the digitisers", share, detail };
  }
  // A scan that ended early has fewer frames to store than were planned.
  const total = Math.max(frames_on_board ?? frames_planned, frames);
  return {
    title: "Storing the frames",
    share: frames / (total || 1),
    detail: `${frames} of ${total}`,
  };
}
