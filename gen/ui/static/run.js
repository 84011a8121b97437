// The forms of a run are never replaced: this only says when they are out of date.

const answers = document.getElementById("answers");

function compare() {
  const { outline, marks } = document.getElementById("run-heading").dataset;
  let hasMoved = ![outline, ""].includes(answers.dataset.outline);
  // With no form on the page, nobody can be about to send one.
  if (hasMoved && !answers.querySelector("form")) return location.reload();
  for (const card of answers.querySelectorAll("[data-mark]")) {
    const isStale = !marks.split(" ").includes(card.dataset.mark);
    card.querySelector(".stale").hidden = !isStale;
    hasMoved ||= isStale;
  }
  document.getElementById("moved").hidden = !hasMoved;
}

document.addEventListener("gen:updated", (event) => {
  if (event.target.id === "run-heading") compare();
});

// The second half of a double click may land on the next page, and on another wait's button.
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
