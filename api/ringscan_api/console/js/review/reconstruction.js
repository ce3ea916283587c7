// The state of a scan's full reconstruction, and the button that starts or cancels it.

import { command, scanPath } from "../core/api.js";
import { el, fill, refill } from "../core/dom.js";
import { isUnderWay, mayOperate } from "../core/state.js";
import { attempt } from "../core/tasks.js";
import { bar, button, callout, problemCallout } from "../core/widgets.js";

export function reconstructionBox(id, onAsked) {
  const [status, action, trouble] = [el("div.stack"), el("div"), el("div", { role: "alert" })];
  const node = el("div.stack.reconstruction", status, action, trouble);
  const ask = (method) => () =>
    attempt(
      async () => {
        await command(method, scanPath(id, "/reconstruction"));
        fill(trouble);
        onAsked();
      },
      (problem) => fill(trouble, problemCallout(problem)),
    );

  function show({ scan, stale, axes, problem }) {
    const job = scan.reconstruction;
    const working = isUnderWay(job);
    node.hidden =
      !working && Boolean(scan.phase !== "done" || !scan.frames || problem || (axes && !stale));
    fill(
      status,
      stale &&
        callout(
          "warning",
          el("strong", "Stale."),
          " The reconstruction predates a correction or an upgrade.",
        ),
      job.state === "failed" && callout("bad", `The reconstruction failed. ${job.error}`),
      working && [
        el(
          "p.muted",
          job.state === "waiting"
            ? "The reconstruction is waiting its turn."
            : `Reconstructing: ${job.step ?? "starting"}`,
        ),
        bar(job.progress),
      ],
    );
    const [text, method] = working
      ? ["Cancel", "DELETE"]
      : [axes ? "Reconstruct again" : "Reconstruct", "POST"];
    if (mayOperate() && action.textContent !== text)
      refill(action, button("plain", null, text, ask(method), { "data-key": "job" }));
  }

  node.hidden = true;
  return { node, show };
}
