// The breathing cues. A step with a higher rank wins when two consoles feed one display.

export const CUES = {
  rest: { words: "Breathe normally", shape: "wave", rank: 0 },
  breathe: { words: "Breathe", shape: "wave", rank: 1 },
  soon: { words: "Get ready", shape: "wave", rank: 2 },
  in: { words: "Breathe in", shape: "rise", rank: 2 },
  hold: { words: "Hold", shape: "pause", rank: 2 },
  normal: { words: "Breathe normally", shape: "wave", rank: 2 },
};

export const TICK_MS = 100;
export const CHANNEL = "ringscan-cue";
export const KEYS_CHANNEL = "ringscan-keys";
