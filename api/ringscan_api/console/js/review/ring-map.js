// The ring's channels where they lie, seen from the front like the pictures.

import { el, svg } from "../core/dom.js";
import { capital } from "../core/format.js";

const MARKS = {
  dead: "M-4-4l8 8M4-4l-8 8",
  noisy: "M0-5l5 9h-10z",
  clipped: "M-4-4h8v8h-8z",
};
const NAMED = 16;

export function ringMap(channels, anglesDeg) {
  const at = (n, radius) => {
    const angle = (anglesDeg[n] * Math.PI) / 180;
    return `${(radius * Math.cos(angle)).toFixed(2)} ${(-radius * Math.sin(angle)).toFixed(2)}`;
  };
  const numbers = (wanted) => channels.flatMap((one, n) => (one === wanted ? [n] : []));
  const good = numbers("good");
  const summary = `${good.length} of ${channels.length} channels good`;
  const sides = [
    ["Head", 0, -62],
    ["Feet", 0, 68],
    ["R", -66, 3],
    ["L", 66, 3],
  ];
  return el(
    "figure.ring-map",
    svg(
      "svg",
      { viewBox: "-120 -120 240 240", role: "img", "aria-label": summary },
      svg("path.good", {
        d: good.map((n) => `M${at(n, 84)}L${at(n, 96)}`).join(""),
        "stroke-width": Math.min(380 / channels.length, 8),
      }),
      Object.entries(MARKS).map(([kind, d]) =>
        numbers(kind).map((n) =>
          svg(
            "path.mark",
            { d, transform: `translate(${at(n, 108)})` },
            svg("title", `Channel ${n}: ${kind}`),
          ),
        ),
      ),
      sides.map(([text, x, y]) => svg("text", { x, y }, text)),
      svg("text.total", { y: 2 }, `${good.length} / ${channels.length}`),
      svg("text", { y: 18 }, "channels good"),
    ),
    el(
      "figcaption",
      Object.entries(MARKS).map(([kind, d]) =>
        el(
          "p",
          svg(
            "svg.icon",
            { viewBox: "-7 -7 14 14", "aria-hidden": "true" },
            svg("path.mark", { d }),
          ),
          el("strong", capital(kind)),
          el("span.muted", listed(numbers(kind))),
        ),
      ),
    ),
  );
}

function listed(numbers) {
  const more = numbers.length > NAMED ? ` and ${numbers.length - NAMED} more` : "";
  return numbers.length ? numbers.slice(0, NAMED).join(", ") + more : "none";
}
