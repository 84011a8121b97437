// Brings a new selection, or what has just broken the spec, into view in the side.

let selected = document.getElementById("selection")?.dataset.selects;

document.addEventListener("gen:updated", ({ target }) => {
  const side = target.closest(".side");
  if (target.id === "faults") side.scrollTop = 0;
  if (target.id !== "selection" || target.dataset.selects === selected) return;
  selected = target.dataset.selects;
  side.scrollTop += target.getBoundingClientRect().top - side.getBoundingClientRect().top;
  // Someone who chose it in the diagram keeps their place there.
  if (!side.contains(document.activeElement)) return;
  document.getElementById("selected")?.focus({ preventScroll: true });
  if (target.getBoundingClientRect().top < 0) target.closest(".split").scrollIntoView();
});
