// The forms of a run are never replaced: this only says when they are out of date.

import "./token.js";
import { keepDraft } from "./drafts.js";

const answers = document.getElementById("answers");
const hasForm = answers.querySelector("form") !== null;

function markStale(isStale) {
  for (const notice of answers.querySelectorAll(".stale, #moved")) notice.hidden = !isStale;
}

document.addEventListener("gen:updated", ({ target }) => {
  if (target.id !== "run-heading") return;
  const { outline, marks } = target.dataset;
  if (hasForm) markStale(!marks.split(" ").includes(answers.querySelector(".wait").dataset.mark));
  else if (outline !== answers.dataset.outline) location.reload();
});

// As when the run is deleted. After a reload, a new run of its id would get the form's place.
document.addEventListener("gen:reloading", (event) => {
  if (!hasForm) return;
  event.preventDefault();
  markStale(true);
});

// The second half of a double click may land on the next page, and on one of its buttons.
answers.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// A name is typed once, for all the forms.
answers.addEventListener("input", ({ target }) => {
  if (target.name !== "by") return;
  for (const other of answers.querySelectorAll("[name=by]")) {
    if (other !== target) other.value = target.value;
  }
});

// A form has a greatest size, which a long value that nobody touched must not use up.
answers.addEventListener("formdata", ({ target, formData }) => {
  for (const box of target.querySelectorAll(".long textarea")) {
    if (box.value === box.defaultValue) formData.delete(box.name);
  }
});

// Buttons are served disabled, so that nothing can be sent before all the above is in place.
for (const form of answers.querySelectorAll("form")) {
  keepDraft(form);
  form.querySelector(".sign button").disabled = false;
}
