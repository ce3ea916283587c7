// All scans, a page at a time. Only one page is ever fetched or drawn.

import { get } from "../core/api.js";
import { el, fill, setText } from "../core/dom.js";
import { dayAndTime, percent, planSummary, sideName } from "../core/format.js";
import { href } from "../core/router.js";
import { state, watch } from "../core/state.js";
import { attempt, newestOnly, pause } from "../core/tasks.js";
import { button, field, problemCallout, standing } from "../core/widgets.js";

const PAGE = 25;
const TYPING_MS = 150;
const COLUMNS = {
  Subject: ({ id, plan }) => el("a.link", { href: href("scan", id) }, plan.subject),
  Visit: ({ plan }) => plan.visit,
  Side: ({ plan }) => sideName(plan.side),
  Position: ({ plan }) => plan.position,
  When: ({ started_utc }) => dayAndTime(started_utc),
  Scan: ({ plan, simulated }) => [planSummary(plan), " ", simulated && el("span.tag", "SIMULATED")],
  Exposure: ({ exposure }) =>
    exposure?.basis === "measured" ? percent(exposure.upper_ratio) : "–",
  Result: standing,
};

/** Kept while a scan is open, so that going back finds the same page. */
const search = { q: "", date: "", cursors: [null] };

export function searchPage(signal) {
  const results = el("div.results");
  const place = el("span.muted", { role: "status" });
  const next = newestOnly(signal);
  let following = null;

  function load(delayMs = 0) {
    const own = next();
    results.ariaBusy = "true";
    following = null;
    attempt(
      async () => {
        await pause(delayMs, own);
        const query = {
          q: search.q.trim(),
          date: search.date,
          cursor: search.cursors.at(-1),
          limit: PAGE,
        };
        const page = await get("/scans", query, own);
        const before = PAGE * (search.cursors.length - 1);
        following = page.next;
        show(
          table(page.items),
          page.items.length ? `${before + 1} to ${before + page.items.length}` : "",
        );
      },
      (problem) => show(el("div.placeholder", problemCallout(problem)), ""),
    );
  }

  function show(content, range) {
    fill(results, content);
    results.ariaBusy = null;
    setText(place, range);
    newer.ariaDisabled = search.cursors.length > 1 ? null : "true";
    older.ariaDisabled = following ? null : "true";
  }

  function turnTo(cursors) {
    search.cursors = cursors;
    results.scrollTop = 0;
    load();
  }

  const newer = button(
    "plain",
    "back",
    "Newer",
    () => search.cursors.length > 1 && turnTo(search.cursors.slice(0, -1)),
  );
  const older = button(
    "plain",
    "next",
    "Older",
    () => following && turnTo([...search.cursors, following]),
  );
  const filter = (key, attributes) =>
    el("input", {
      ...{ value: search[key], autocomplete: "off", ...attributes },
      oninput({ target }) {
        Object.assign(search, { [key]: target.value, cursors: [null] });
        load(TYPING_MS);
      },
    });
  watch(
    () => [state.scan?.id, state.scan?.outcome, state.scan?.verdict, state.link === "lost"],
    () => load(),
    signal,
  );
  return el(
    "div.card.search",
    el(
      "div.search-head",
      el("h1", "Scans"),
      field("Subject", filter("q", { type: "search", maxlength: 64, "data-first": true })),
      field("Date", filter("date", { type: "date", max: "9999-12-31" })),
      el("div.row", place, newer, older),
    ),
    results,
  );
}

function table(scans) {
  if (!scans.length)
    return el("div.placeholder", search.q || search.date ? "No scan matches." : "No scans yet.");
  const row = (scan) =>
    el(
      "tr",
      Object.values(COLUMNS).map((cell) => el("td", cell(scan))),
    );
  return el(
    "table",
    el(
      "thead",
      el(
        "tr",
        Object.keys(COLUMNS).map((name) => el("th", name)),
      ),
    ),
    el("tbody", scans.map(row)),
  );
}
