// Keeps the page up to date, and follows links within a view without a reload.
//
// Both ask the server for a whole page, and replace each `data-live` element, by id, whose
// HTML differs. What is outside those stays, such as a form being filled in or the zoom.
// A replaced element fires `gen:updated`. Without scripts, links and forms still work.

const EVERY_MS = 300;
const parts = (page) => [...page.querySelectorAll("[data-live]")];
const htmlById = (page) => new Map(parts(page).map((part) => [part.id, part.outerHTML]));

let served = htmlById(document); // as the server sent them, before any script changed them
let tag = "";
let latest = 0; // an answer to an earlier request is dropped

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  for (const open of old.querySelectorAll("details[id][open]")) {
    fresh.querySelector(`#${CSS.escape(open.id)}`)?.setAttribute("open", "");
  }
  const { scrollTop } = old;
  old.replaceWith(fresh);
  fresh.scrollTop = scrollTop;
  if (focused) {
    const twin = focused.id && document.getElementById(focused.id);
    if (!twin) fresh.tabIndex = -1;
    (twin || fresh).focus({ preventScroll: true });
  }
  fresh.dispatchEvent(new CustomEvent("gen:updated", { bubbles: true }));
}

async function refresh() {
  const mine = ++latest;
  const response = await fetch(location.href, { headers: { "gen-seen": tag } });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  if (mine !== latest || response.status === 204) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  const fresh = htmlById(page);
  if ([...fresh.keys()].join() !== [...served.keys()].join()) return location.reload();
  for (const part of parts(page)) {
    if (fresh.get(part.id) !== served.get(part.id)) replace(document.getElementById(part.id), part);
  }
  [served, tag, document.title] = [fresh, response.headers.get("gen-tag"), page.title];
}

async function update() {
  const offline = document.getElementById("offline");
  await refresh().then(
    () => (offline.hidden = true),
    () => (offline.hidden = false),
  );
}

async function keepUp() {
  const began = performance.now();
  if (!document.hidden) await update();
  // A page that is slow to make is asked for less often.
  setTimeout(keepUp, Math.max(EVERY_MS, performance.now() - began));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-soft]");
  const plain = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!link || !plain || event.defaultPrevented) return;
  event.preventDefault();
  history.pushState(null, "", link.getAttribute("href"));
  update();
});
addEventListener("popstate", update);
if (!document.querySelector("[data-still]")) keepUp();
