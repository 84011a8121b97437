// Keeps the page up to date, and follows links within a view without a reload.
//
// Both ask the server for a whole page, and replace each `data-live` element, by id, whose
// HTML differs. What is outside those stays, such as a form being filled in or the zoom.
// A replaced element fires `gen:updated`. `data-still` anywhere stops the page asking by itself.
// If the set of parts changes, the page is reloaded, unless a script cancels `gen:reloading`.

import "./token.js";
import { replace } from "./place.js";

const EVERY_MS = 300;
const RETRIES_MS = [1000, 3000]; // a browser logs each failure, so we soon give up
const BETWEEN_RELOADS_MS = 3000;
const STOPPED = "gen ui does not answer. If it has stopped, start it and open its new address.";
const RESTARTED = "gen ui was started again. Open the new address that it printed.";

const parts = (page) => [...page.querySelectorAll("[data-live]")];
const htmlById = (page) => new Map(parts(page).map((part) => [part.id, part.outerHTML]));
const STATUSES = "main :is([role=status], [aria-current=step])";
const statuses = (page) => [...page.querySelectorAll(STATUSES)].map((x) => x.textContent);
const here = () => location.origin + location.pathname + location.search;
const wasReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";

let served = htmlById(document); // as the server sent them, before any script changed them
let said = statuses(document);
let shown = here(); // the address that the page shows, which a click leaves behind
let asked = shown;
let tag = "";
let asking = new AbortController();
let timer;
let failures = 0;
let isPressed = false;

function warn(why) {
  const reason = document.getElementById("offline-why");
  if (reason.textContent !== why) reason.textContent = why; // or it would be read out again
  document.getElementById("offline").hidden = !why;
}

// A screen reader does not notice a status that was replaced, only one that has changed.
function announce(page) {
  const now = statuses(page);
  const news = now.filter((text) => !said.includes(text));
  if (page.title !== document.title) news.unshift(page.title);
  if (news.length) document.getElementById("news").textContent = news.join(" ");
  said = now;
}

function show(response, text) {
  const page = new DOMParser().parseFromString(text, "text/html");
  const fresh = htmlById(page);
  const isPoll = shown === here();
  if ([...fresh.keys()].join() !== [...served.keys()].join()) {
    // A fault may pass, and must not cost what was typed.
    const fault = page.querySelector("[data-fault]");
    if (isPoll && fault) return warn(fault.textContent);
    if (isPoll && !document.dispatchEvent(new Event("gen:reloading", { cancelable: true }))) {
      for (const id of served.keys()) served.set(id, ""); // if its parts come back, all are new
      return void (tag = "");
    }
    if (isPoll && wasReloaded && performance.now() < BETWEEN_RELOADS_MS) return;
    asking.abort();
    return location.reload();
  }
  // Replacing a link between the press and the release would lose the click.
  if (isPoll && isPressed) return;
  announce(page);
  const changed = parts(page).filter((part) => fresh.get(part.id) !== served.get(part.id));
  [served, shown, tag, document.title] = [fresh, here(), response.headers.get("gen-tag"), page.title];
  for (const part of changed) replace(document.getElementById(part.id), part);
  for (const part of changed) part.dispatchEvent(new CustomEvent("gen:updated", { bubbles: true }));
  warn("");
}

// Asks now, in place of any request under way. So there is one at most, for the present address.
async function update() {
  clearTimeout(timer);
  asking.abort();
  const { signal } = (asking = new AbortController());
  const began = performance.now();
  let response, text;
  try {
    response = await fetch((asked = here()), { headers: { "gen-seen": tag }, signal });
    text = await response.text();
  } catch {
    response = null;
  }
  if (signal.aborted) return;
  if (response?.status === 403) return warn(RESTARTED);
  if (!response?.ok) {
    if (failures < RETRIES_MS.length) timer = setTimeout(poll, RETRIES_MS[failures++]);
    return warn(STOPPED);
  }
  failures = 0;
  if (response.status === 204) {
    shown = here();
    warn("");
  } else show(response, text);
  // A page that is slow to make is asked for less often.
  if (!signal.aborted) timer = setTimeout(poll, Math.max(EVERY_MS, performance.now() - began));
}

function poll() {
  if (!document.hidden && !document.querySelector("[data-still]")) update();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-soft]");
  const plain = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!link || !plain || event.defaultPrevented) return;
  event.preventDefault();
  const address = new URL(link.getAttribute("href"), location).href;
  if (address !== location.href) history.pushState(null, "", address);
  update();
});
addEventListener("popstate", () => asked !== here() && update());

addEventListener("pointerdown", ({ target }) => (isPressed = !!target.closest("a, button, summary")), true);
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
  addEventListener(name, () => (isPressed = false), name !== "blur");
}

document.getElementById("offline-retry").addEventListener("click", update);
document.addEventListener("visibilitychange", poll);
addEventListener("pageshow", ({ persisted }) => persisted && poll());
timer = setTimeout(poll, EVERY_MS);
