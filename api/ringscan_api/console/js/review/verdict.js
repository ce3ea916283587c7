// What the checks made of a scan.

import { el } from "../core/dom.js";
import { capital } from "../core/format.js";
import { icon } from "../core/icons.js";
import { isUnderWay } from "../core/state.js";

export const isChecking = (scan) => scan.phase !== "done" || isUnderWay(scan.quick_look);

export function verdictOf(scan) {
  const say = (tone, shape, word, text) => ({ tone, shape, word, text });
  if (scan.phase === "saving")
    return say("plain", "running", "Saving…", scan.reason ?? "The scan has ended.");
  if (scan.phase !== "done")
    return say("plain", "running", "Running", "This scan has not ended yet.");
  if (scan.outcome !== "completed") return say("bad", "failed", capital(scan.outcome), scan.reason);
  if (scan.verdict === "good") return say("good", "good", "Good", "No check found a problem.");
  if (scan.verdict)
    return say(
      "warning",
      "repeat",
      "Repeat",
      `${capital(scan.verdict_summary.replace("repeat, ", ""))}.`,
    );
  if (isChecking(scan)) return say("plain", "running", "Checking…", "The scan is safely on disk.");
  return say("plain", "unknown", "Unchecked", scan.quick_look.error ?? "The checks have not run.");
}

export function verdictBox({ tone, shape, word, text }) {
  return el(`div.verdict.${tone}`, el("h2", icon(shape), word), el("p", text));
}

export function findings(checks) {
  const marks = new Map([
    [true, ["passed", "good"]],
    [false, ["failed", "failed"]],
    [null, ["skipped", "minus"]],
  ]);
  return el(
    "ul.findings",
    checks.map(({ name, passed, finding }) => {
      const [word, shape] = marks.get(passed);
      return el(
        `li.${word}`,
        icon(shape),
        el("strong", capital(name), el("span.unseen", ` ${word}`)),
        el("span", finding),
      );
    }),
  );
}
