import { get } from "./core/api.js";
import { el, fill } from "./core/dom.js";
import { follow } from "./core/events.js";
import { hear, loseLink } from "./core/knowledge.js";
import { followAddress, showPages } from "./core/router.js";
import { afterSignInLink, signOut, token, whySignedOut } from "./core/session.js";
import { state, update } from "./core/state.js";
import { attempt, pause } from "./core/tasks.js";
import { callout } from "./core/widgets.js";
import { conduct } from "./cue/conductor.js";
import { startSound } from "./cue/sound.js";
import { casePage } from "./reading/case.js";
import { worklistPage } from "./reading/worklist.js";
import { comparePage } from "./review/compare.js";
import { scanPage } from "./review/scan.js";
import { searchPage } from "./review/search.js";
import { alerts } from "./shell/alerts.js";
import { listenForKeys } from "./shell/commands.js";
import { rail } from "./shell/rail.js";
import { signInPage } from "./shell/sign-in.js";
import { statusBar } from "./shell/status-bar.js";
import { studyPage } from "./study/page.js";
import { trainingPage } from "./training/page.js";
import { keepDraft } from "./visit/draft.js";
import { visitPage } from "./visit/page.js";

const PAGES = new Map([
  ["review", searchPage],
  ["scan", scanPage],
  ["compare", comparePage],
  ["reading", worklistPage],
  ["case", casePage],
  ["study", studyPage],
  ["training", trainingPage],
]);

afterSignInLink(() => {
  if (!token()) return fill(document.body, signInPage(whySignedOut()));
  if (!/^[ -~]+$/.test(token())) return signOut("That is not a token.");
  // Before anything is asked of the service, since a scan may be running.
  listenForKeys();
  openConsole();
});

async function openConsole() {
  await attempt(loadSetup, ({ status, cause, message }) => {
    if (status === 401 || status === 403) return signOut(cause);
    const text = `${message} Nothing is known of the rig, so assume that light may be on.`;
    const advice = "If a scan was running, press the rig's emergency stop.";
    fill(document.body, el("main.sign-in", callout("warning", `${text} ${advice}`)));
    pause(1000).then(openConsole);
  });
  if (!state.me) return;
  followAddress();
  keepDraft();
  conduct();
  follow({ stream: "/events", poll: "/snapshot", onHeard, onLost: loseLink }).then(({ cause }) =>
    signOut(cause),
  );
  startSound();
  const main = el("main");
  fill(document.body, el("div.console", el("header", statusBar(), alerts()), rail(), main));
  showPages(main, PAGES, visitPage);
}

function onHeard(snapshot) {
  // The service may have come back with another rig file.
  if (state.link === "lost") attempt(loadSetup, loseLink);
  hear(snapshot);
}

async function loadSetup() {
  const me = await get("/me");
  if (me.role === "reader") return location.replace(`/console/reading.html${location.hash}`);
  update({ me, setup: await get("/rig/setup") });
}
