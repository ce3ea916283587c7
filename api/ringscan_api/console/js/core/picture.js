// An image that is fetched with the token, and swapped in only once it can be drawn.

import { getPicture } from "./api.js";
import { el, fill } from "./dom.js";

export function picture() {
  const node = el("div.picture");
  const say = (...content) => fill(node, el("div.placeholder", content));

  /** Gives the answer's headers, or null if the service had nothing to show. */
  async function load(description, path, query, signal) {
    const answer = await getPicture(path, query, signal);
    if (!answer) return null;
    const image = el("img", {
      alt: description,
      src: URL.createObjectURL(answer.blob),
      draggable: "false",
    });
    try {
      await image.decode();
    } finally {
      URL.revokeObjectURL(image.src);
    }
    signal.throwIfAborted();
    fill(node, image);
    return answer.headers;
  }

  return { node, say, load };
}
