// The forms for a note and for a correction. What was typed stays until the service has it.

import { command, scanPath } from "../core/api.js";
import { el, fill } from "../core/dom.js";
import { attempt } from "../core/tasks.js";
import { callout, choice, field, problemCallout } from "../core/widgets.js";

export function noteForm(id, onSaved) {
  const key = `ringscan.note.${id}`;
  const text = el("textarea", {
    required: true,
    maxlength: 2000,
    rows: 2,
    oninput: () => sessionStorage.setItem(key, text.value),
  });
  text.value = sessionStorage.getItem(key) ?? "";
  return form("Add note", [field("Note", text)], async () => {
    await command("POST", scanPath(id, "/notes"), { text: text.value });
    text.value = "";
    sessionStorage.removeItem(key);
    onSaved();
  });
}

/** `current()` gives the scan as it is now. */
export function correctionForm(id, current, onSaved) {
  const subject = el("input", { required: true, maxlength: 64, spellcheck: "false" });
  const reason = el("input", { required: true, maxlength: 500 });
  let side;
  /** What the form was filled from. A field left alone must not undo another's correction. */
  let plan;
  const sides = choice(
    "Correct side",
    "side",
    [
      ["right", "Right"],
      ["left", "Left"],
    ],
    (value) => (side = value),
  );
  const fields = [
    field("Correct subject", subject),
    sides.node,
    field("Reason", reason),
    el(
      "small",
      "The old values are kept and the change is audited. Pictures made before it become stale.",
    ),
  ];
  const node = el(
    "details.correction",
    { ontoggle: () => node.scrollIntoView({ block: "nearest" }) },
    el("summary", { onclick: fillIn }, "Correct the subject or side"),
    form("Save correction", fields, async () => {
      const changes = {
        ...(subject.value.trim() !== plan.subject && { subject: subject.value }),
        ...(side !== plan.side && { side }),
      };
      if (!Object.keys(changes).length) return "Change the subject or the side first.";
      await command("POST", scanPath(id, "/corrections"), { ...changes, reason: reason.value });
      node.open = false;
      node.firstChild.focus();
      onSaved();
    }),
  );

  function fillIn() {
    plan = current().plan;
    [subject.value, side, reason.value] = [plan.subject, plan.side, ""];
    sides.show(side);
    sides.node.hidden = sides.node.disabled = !side;
  }

  return node;
}

/** `save` may return what is wrong with the input. */
function form(action, fields, save) {
  const trouble = el("div", { role: "alert" });
  let saving = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (saving) return;
    saving = true;
    await attempt(
      async () => {
        const wrong = await save();
        fill(trouble, wrong && callout("warning", wrong));
      },
      (problem) => fill(trouble, problemCallout(problem)),
    );
    saving = false;
  }
  return el(
    "form.stack",
    { onsubmit, autocomplete: "off" },
    fields,
    trouble,
    el("button.button.plain", action),
  );
}
