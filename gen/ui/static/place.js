// Replaces an element, and keeps the reader's place in it: what is open, scrolled,
// focused and selected.

// The node that stands in `fresh` where this one stood in `old`: by id, or else by position.
function twinOf(node, old, fresh) {
  if (node === old) return fresh;
  if (!old.contains(node)) return node;
  if (node.id) return fresh.querySelector(`#${CSS.escape(node.id)}`);
  const index = [...node.parentNode.childNodes].indexOf(node);
  const twin = twinOf(node.parentNode, old, fresh)?.childNodes[index];
  return twin?.nodeName === node.nodeName ? twin : null;
}

// Focus must not slip to another control, which the next key would then press.
function refocus(control, twin, fresh) {
  const href = control.getAttribute("href");
  const isSame = (other) => other?.textContent === control.textContent;
  const links = href ? [...fresh.querySelectorAll(`[href="${CSS.escape(href)}"]`)] : [];
  const target = control.id ? twin : (links.find(isSame) ?? (isSame(twin) ? twin : links[0]));
  target?.focus({ preventScroll: true });
  if (target && document.activeElement === target) return;
  fresh.tabIndex = -1;
  fresh.focus({ preventScroll: true });
}

function reselect(ends, text) {
  const selection = getSelection();
  try {
    selection.setBaseAndExtent(...ends);
  } catch {} // an end is gone, or its text is shorter now
  if (selection.toString() !== text) selection.removeAllRanges();
}

export function replace(old, fresh) {
  const twin = (node) => twinOf(node, old, fresh);
  for (const details of old.querySelectorAll("details[id]")) {
    if (details.open || details.dataset.shut) twin(details)?.toggleAttribute("open", details.open);
    if (details.dataset.shut) twin(details)?.setAttribute("data-shut", "yes");
  }
  const scrolled = [old, ...old.querySelectorAll(":not(svg *)")]
    .filter((element) => element.scrollTop || element.scrollLeft)
    .map((element) => [twin(element), element.scrollLeft, element.scrollTop]);
  const focused = old.contains(document.activeElement) && document.activeElement;
  const focusedTwin = focused && twin(focused);
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  const text = (old.contains(anchorNode) || old.contains(focusNode)) && selection.toString();
  const ends = text && [twin(anchorNode), anchorOffset, twin(focusNode), focusOffset];

  old.replaceWith(fresh);
  for (const [element, left, top] of scrolled) element?.scrollTo(left, top);
  if (focused) refocus(focused, focusedTwin, fresh);
  if (text) reselect(ends, text);
}

// What the reader has shut stays shut, even if the server sends it open.
document.addEventListener(
  "toggle",
  ({ target }) => (target.dataset.shut = target.open ? "" : "yes"),
  { capture: true },
);
