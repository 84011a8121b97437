// Brings a new selection into view, since it is shown at the top of the side.

let selected = document.getElementById("selection")?.dataset.selects;

document.addEventListener("gen:updated", ({ target }) => {
  if (target.id !== "selection" || target.dataset.selects === selected) return;
  selected = target.dataset.selects;
  const side = target.closest(".side");
  side.scrollTop = 0;
  // Someone who chose it in the diagram keeps their place there.
  if (!side.contains(document.activeElement)) return;
  document.getElementById("selected")?.focus({ preventScroll: true });
  if (target.getBoundingClientRect().top < 0) target.closest(".split").scrollIntoView();
});
