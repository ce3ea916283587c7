// A scan's notes and corrections, in the order in which they were made.

import { el } from "../core/dom.js";
import { dayAndTime, sideName } from "../core/format.js";

export function describeCorrection({ old, new: now }) {
  return [
    old.subject !== now.subject && [
      "Subject changed from ",
      el("bdi", old.subject),
      " to ",
      el("bdi", now.subject),
      ". ",
    ],
    old.side !== now.side && `Side changed from ${sideName(old.side)} to ${sideName(now.side)}.`,
  ];
}

export function history({ notes, corrections }) {
  const entries = [...notes, ...corrections].sort(
    (a, b) => Date.parse(a.time_utc) - Date.parse(b.time_utc),
  );
  if (!entries.length) return el("p.muted", "No notes or corrections.");
  return el(
    "ol.history",
    entries.map((entry) =>
      el(
        "li",
        el("small", `${dayAndTime(entry.time_utc)} · ${entry.author}`),
        entry.old && el("strong", describeCorrection(entry)),
        el("p", { dir: "auto" }, entry.text ?? entry.reason),
      ),
    ),
  );
}
