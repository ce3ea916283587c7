import { prepare } from "../shell/commands.js";
import { edit } from "./draft.js";

/** Only the console that prepared a scan has its focus moved to Start. */
export const prepareScan = (plan) => prepare(plan, ({ id }) => edit({ preparedId: id }));
