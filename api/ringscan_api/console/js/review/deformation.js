// How a time-lapse's deformation map is coming on. The finished map is among the scan's pictures.

import { command, scanPath } from "../core/api.js";
import { el, fill } from "../core/dom.js";
import { isUnderWay, mayOperate } from "../core/state.js";
import { attempt } from "../core/tasks.js";
import { bar, button, callout, problemCallout } from "../core/widgets.js";

export function deformationBox(id, onAsked) {
  const [status, trouble] = [el("div.stack"), el("div", { role: "alert" })];
  // A reconstruction that is up to date is kept, so this makes only the map.
  const ask = () =>
    attempt(
      async () => {
        await command("POST", scanPath(id, "/reconstruction"));
        fill(trouble);
        onAsked();
      },
      (problem) => fill(trouble, problemCallout(problem)),
    );
  const action = el("div", button("plain", null, "Map the deformation", ask));
  const node = el("div.stack.deformation", { hidden: true }, status, action, trouble);

  function show({ scan, axes, pictures, problem }) {
    const job = scan.deformation;
    const working = isUnderWay(job);
    const made = pictures.some(({ kind }) => kind === "deformation");
    const possible = scan.plan.kind === "timelapse" && axes && !problem;
    node.hidden = !possible || made || isUnderWay(scan.reconstruction);
    action.hidden = working || !mayOperate();
    fill(
      status,
      job.state === "failed" && callout("warning", `There is no deformation map. ${job.error}`),
      working && [
        el("p.muted", `Mapping the deformation: ${job.step ?? "waiting its turn"}`),
        bar(job.progress),
      ],
    );
  }

  return { node, show };
}
