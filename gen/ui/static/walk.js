// The walk's forms change the address as its links do, without a reload. After each step,
// the keyboard stays among the options.

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = new URLSearchParams(new FormData(event.target, event.submitter));
  history.pushState(null, "", `/walk?${query}`);
  dispatchEvent(new PopStateEvent("popstate"));
});

document.addEventListener("gen:updated", ({ target }) => {
  if (target.id === "now" && target.contains(document.activeElement)) {
    target.querySelector(".option")?.focus({ preventScroll: true });
  }
});
