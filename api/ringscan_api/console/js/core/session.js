// The token lives in this tab alone: a reload keeps it, and closing the tab forgets it.

const KEY = "ringscan.token";

export const token = () => sessionStorage.getItem(KEY);
export const keepToken = (value) => sessionStorage.setItem(KEY, value);

/** Calls `open`, unless the address is a sign-in link: then the page loads again without it. */
export function afterSignInLink(open) {
  // A link pasted into an open page changes only the hash.
  addEventListener("hashchange", (event) => takeLink() && event.stopImmediatePropagation());
  if (!takeLink()) open();
}

function takeLink() {
  const value = new URLSearchParams(location.hash.slice(1)).get("token");
  if (value === null) return false;
  keepToken(value);
  // Not history.replaceState, after which Chromium still lists the link on its History page.
  location.replace(location.pathname);
  return true;
}

/** Reloading drops every subject's data from the page too. */
export function signOut(reason = "") {
  sessionStorage.clear();
  sessionStorage.setItem("ringscan.signed-out", reason);
  location.replace(location.pathname);
}

export const whySignedOut = () => sessionStorage.getItem("ringscan.signed-out") ?? "";
