// Energy per pulse: one plot for each laser, so that no line is told apart by colour.

import { el, svg } from "../core/dom.js";
import { plural } from "../core/format.js";

const [WIDTH, HEIGHT] = [520, 190];
const [LEFT, RIGHT, TOP, BOTTOM] = [58, 506, 10, 150];

export function energyPlots({ time_s, wavelength_nm, energy_mj }) {
  return [...new Set(wavelength_nm)].map((nm) => {
    const pulses = time_s
      .map((s, n) => ({ s, mj: energy_mj[n] }))
      .filter((_, n) => wavelength_nm[n] === nm);
    return plot(nm, pulses, time_s.at(-1) || 1);
  });
}

function plot(nm, pulses, endS) {
  const read = pulses.filter(({ mj }) => mj !== null);
  if (!read.length) return el("p.muted", `No ${nm} nm pulse has an energy reading.`);
  const values = read.map(({ mj }) => mj);
  const mean = values.reduce((sum, mj) => sum + mj) / values.length;
  const spread = Math.sqrt(values.reduce((sum, mj) => sum + (mj - mean) ** 2, 0) / values.length);
  // At least ±10 %, so that a steady laser looks steady.
  const [low, high] = [Math.min(0.9 * mean, ...values), Math.max(1.1 * mean, ...values) || 1];
  const x = (s) => LEFT + ((RIGHT - LEFT) * s) / endS;
  const y = (mj) => BOTTOM - 4 - ((BOTTOM - TOP - 8) * (mj - low)) / (high - low);
  const unread = pulses.length - read.length;
  const summary =
    `${plural(pulses.length, "pulse")}, ${mean.toFixed(0)} ± ${spread.toFixed(1)} mJ` +
    (unread ? `; ${unread} unread, marked ×` : "");
  return el(
    "figure.plot",
    el("figcaption", el("strong", `${nm} nm`), el("span.muted", summary)),
    svg(
      "svg",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": `Energy per pulse at ${nm} nm: ${summary}`,
      },
      ticks(low, high).map((mj) => [
        svg("path.grid", { d: `M${LEFT} ${y(mj)}H${RIGHT}` }),
        svg("text.y", { x: LEFT - 8, y: y(mj) }, mj),
      ]),
      ticks(0, endS).map((s) => [
        svg("path.axis", { d: `M${x(s)} ${BOTTOM}v5` }),
        svg("text", { x: x(s), y: BOTTOM + 19 }, s),
      ]),
      svg("path.axis", { d: `M${LEFT} ${BOTTOM}H${RIGHT}` }),
      svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 3 }, "Time (s)"),
      svg("text", { transform: `translate(12 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, "Energy (mJ)"),
      svg("path.pulses", {
        d: read.map(({ s, mj }) => `M${x(s).toFixed(1)} ${y(mj).toFixed(1)}h0`).join(""),
      }),
      pulses
        .filter(({ mj }) => mj === null)
        .map(({ s }) => svg("text.unread", { x: x(s), y: TOP + 10 }, "×")),
    ),
  );
}

/** Three to seven round numbers within the range. */
function ticks(low, high) {
  const rough = (high - low) / 6;
  const step = [1, 2, 5, 10]
    .map((n) => n * 10 ** Math.floor(Math.log10(rough)))
    .find((one) => one >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count }, (_, n) => Number(((first + n) * step).toPrecision(6)));
}
