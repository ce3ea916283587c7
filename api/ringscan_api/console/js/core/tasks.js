// Work that waits, and that a newer request or another page may cancel.

import { Problem } from "./api.js";

/** Runs `work`. A refusal goes to `onProblem`, a cancellation is no error, and a bug stays one. */
export async function attempt(work, onProblem) {
  try {
    await work();
  } catch (error) {
    if (error instanceof Problem) onProblem(error);
    else if (error.name !== "AbortError") throw error;
  }
}

/** Each call of the result cancels the last call's signal, so an old answer never lands late. */
export function newestOnly(parent) {
  let controller = new AbortController();
  parent?.addEventListener("abort", () => controller.abort());
  return () => {
    controller.abort();
    controller = new AbortController();
    if (parent?.aborted) controller.abort();
    return controller.signal;
  };
}

export async function pause(durationMs, signal) {
  await new Promise((resolve) => setTimeout(resolve, durationMs));
  signal?.throwIfAborted();
}
