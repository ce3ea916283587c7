import { prepare } from "../shell/commands.js";
import { edit } from "./draft.js";

let asking = false;

/** Only the console that prepared a scan has its focus moved to Start. */
export async function prepareScan(plan) {
  if (asking) return;
  asking = true;
  await prepare(plan, ({ id }) => edit({ preparedId: id }));
  asking = false;
}
