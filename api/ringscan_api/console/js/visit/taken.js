// The scans of the visit in hand, and what the protocol still lacks.

import { allScans } from "../core/api.js";
import { otherSide } from "../core/format.js";
import { state, update, watch } from "../core/state.js";
import { attempt, newestOnly, pause } from "../core/tasks.js";
import { isOf, protocol } from "./draft.js";

const TYPING_MS = 200;
/** No event tells of an earlier scan's correction, or of its late verdict. */
const REFRESH_MS = 3000;

export function keepTaken(signal) {
  const next = newestOnly(signal);
  let shown = null;
  watch(
    () => {
      const { id, outcome, verdict, plan } = state.scan ?? {};
      const who = { subject: state.draft.subject.trim(), visit: state.draft.visit.trim() };
      return [who, id, outcome, verdict, plan, state.link === "lost"];
    },
    ([who]) => {
      const own = next();
      // Never one subject's scans under another's name.
      if (shown !== JSON.stringify(who)) update({ taken: null });
      shown = JSON.stringify(who);
      if (!who.subject || !who.visit || state.link === "lost") return;
      attempt(() => keepListing(who, own));
    },
    signal,
  );
}

async function keepListing(who, signal) {
  await pause(TYPING_MS, signal);
  for (;;) {
    await attempt(
      async () => update({ taken: { scans: await allScans(who, signal) } }),
      ({ cause }) => update({ taken: { scans: [], trouble: cause } }),
    );
    do await pause(REFRESH_MS, signal);
    while (state.scan?.phase === "acquiring");
  }
}

/** The visit's scans, newest first, with the newest word on the scan in hand. */
export function takenScans() {
  const { scan, draft, taken } = state;
  const others = (taken?.scans ?? []).filter(({ id }) => id !== scan?.id);
  const ofVisit =
    scan?.plan.subject === draft.subject.trim() && scan.plan.visit === draft.visit.trim();
  return [...(ofVisit ? [scan] : []), ...others].map(
    ({ id, plan, phase, outcome, verdict, quick_look, started_utc }) => ({
      id,
      plan,
      phase,
      outcome,
      verdict,
      quick_look: { state: quick_look.state },
      started_utc,
    }),
  );
}

/** The positions that the protocol asks for, on each side. */
export const wantedPositions = () =>
  protocol().positions.length ? protocol().positions : [state.draft.position];

/** Those, and then any others that the visit has. */
export function allPositions() {
  const used = takenScans().filter(({ plan }) => plan.side && isOf(protocol(), plan));
  return [...new Set([...wantedPositions(), ...used.map(({ plan }) => plan.position).reverse()])];
}

/** The scan that stands for a side and position: a good one if there is one, else the newest. */
export function scanAt(side, position) {
  const there = takenScans().filter(
    ({ plan }) => plan.side === side && plan.position === position && isOf(protocol(), plan),
  );
  return there.find(({ verdict }) => verdict === "good") ?? there[0];
}

/** What can follow `plan`: a wanted position on either breast, or else an extra one on this. */
export function whatIsNext(plan) {
  if (!plan.side || !isOf(protocol(), plan)) return {};
  const wanted = wantedPositions();
  const lacking = (side) => wanted.filter((position) => scanAt(side, position)?.verdict !== "good");
  const open = lacking(plan.side).filter((position) => position !== plan.position);
  const position =
    open.find((one) => wanted.indexOf(one) > wanted.indexOf(plan.position)) ?? open[0];
  const side = otherSide(plan.side);
  const [across] = lacking(side);
  let number = wanted.length + 1;
  while (scanAt(plan.side, `position ${number}`)) number += 1;
  return {
    sameBreast: position && { position },
    otherBreast: across && { side, position: across },
    extra: !position && { position: `position ${number}` },
  };
}
