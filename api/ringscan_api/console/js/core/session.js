// The token lives in this tab alone: a reload keeps it, and closing the tab forgets it.

const KEY = "ringscan.token";

export const token = () => sessionStorage.getItem(KEY);
export const keepToken = (value) => sessionStorage.setItem(KEY, value);

/** Takes the token out of a sign-in link, and out of the address bar. True if there was one. */
export function takeTokenFromLink() {
  const value = new URLSearchParams(location.hash.slice(1)).get("token");
  if (value === null) return false;
  history.replaceState(null, "", location.pathname);
  keepToken(value);
  return true;
}

/** Reloading drops every subject's data from the page too. */
export function signOut(reason = "") {
  sessionStorage.clear();
  sessionStorage.setItem("ringscan.signed-out", reason);
  location.replace(location.pathname);
}

export const whySignedOut = () => sessionStorage.getItem("ringscan.signed-out") ?? "";
