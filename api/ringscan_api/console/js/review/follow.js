import { get, scanPath } from "../core/api.js";
import { isUnderWay } from "../core/state.js";
import { attempt, newestOnly, pause } from "../core/tasks.js";
import { isChecking } from "./verdict.js";

const WORKING_MS = 400;
/** Another console may add a note or a correction. */
const IDLE_MS = 5000;

/** Keeps calling `onReview` with a scan's review. The result asks again at once. */
export function followReview(id, signal, onReview, onProblem) {
  const next = newestOnly(signal);
  async function follow(own) {
    for (;;) {
      let waitMs = IDLE_MS;
      await attempt(async () => {
        const review = await get(scanPath(id, "/review"), {}, own);
        const jobs = [review.scan.reconstruction, review.scan.deformation];
        if (isChecking(review.scan) || jobs.some(isUnderWay)) waitMs = WORKING_MS;
        onReview(review);
      }, onProblem);
      await pause(waitMs, own);
    }
  }
  const refresh = () => attempt(() => follow(next()));
  refresh();
  return refresh;
}
