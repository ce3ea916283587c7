import { get } from "./core/api.js";
import { el, fill } from "./core/dom.js";
import { followService } from "./core/events.js";
import { acceptNewLinks, followAddress } from "./core/router.js";
import { signOut, takeTokenFromLink, token, whySignedOut } from "./core/session.js";
import { state, update, watch } from "./core/state.js";
import { attempt, newestOnly, pause } from "./core/tasks.js";
import { conduct } from "./cue/conductor.js";
import { startSound } from "./cue/sound.js";
import { comparePage } from "./review/compare.js";
import { scanPage } from "./review/scan.js";
import { searchPage } from "./review/search.js";
import { alerts } from "./shell/alerts.js";
import { listenForKeys } from "./shell/commands.js";
import { rail } from "./shell/rail.js";
import { signInPage } from "./shell/sign-in.js";
import { statusBar } from "./shell/status-bar.js";
import { trainingPage } from "./training/page.js";
import { keepDraft } from "./visit/draft.js";
import { visitPage } from "./visit/page.js";

const PAGES = new Map([
  ["review", searchPage],
  ["scan", scanPage],
  ["compare", comparePage],
  ["training", trainingPage],
]);

takeTokenFromLink();
acceptNewLinks();
if (!token()) fill(document.body, signInPage(whySignedOut()));
else if (!/^[ -~]+$/.test(token())) signOut("That is not a token.");
else openConsole();

async function openConsole() {
  await attempt(loadSetup, ({ status, cause, message }) => {
    if (status === 401) return signOut(cause);
    fill(document.body, signInPage(message));
    pause(1000).then(openConsole);
  });
  if (!state.me) return;
  followAddress();
  keepDraft();
  listenForKeys();
  followService();
  conduct();
  startSound();
  const main = el("main");
  fill(document.body, el("div.console", el("header", statusBar(), alerts()), rail(), main));
  showPages(main);
  // The service may have come back with another rig file.
  let wasLost = false;
  watch(
    () => state.link,
    (link) => {
      if (link === "live" && wasLost) attempt(loadSetup, () => update({ link: "lost", rig: null }));
      wasLost = link === "lost";
    },
  );
}

async function loadSetup() {
  update({ me: await get("/me"), setup: await get("/rig/setup") });
}

function showPages(main) {
  const leave = newestOnly();
  watch(
    () => [state.route, state.setup],
    ([{ page, ids }]) => {
      fill(main, (PAGES.get(page) ?? visitPage)(leave(), ...ids));
      main.querySelector("[data-first]")?.focus();
    },
  );
}
