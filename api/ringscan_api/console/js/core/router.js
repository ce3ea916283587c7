// Addresses hold scan ids at most. A subject's name never enters the browser's history.

import { update } from "./state.js";

export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export function followAddress() {
  const read = () => {
    const [page, ...ids] = location.hash.slice(2).split("/");
    update({ route: { page: page || "visit", ids } });
  };
  addEventListener("hashchange", read);
  read();
}
