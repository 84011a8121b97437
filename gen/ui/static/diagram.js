// The pane round a diagram: its keys, search and legend, and keeping the view over updates.

import { Camera, followPointers } from "./camera.js";

const STEP = 80, ZOOM = 1.3;
const byId = (id) => document.getElementById(id);
const canvas = byId("diagram-canvas"), search = byId("diagram-search");
const camera = new Camera(canvas);
const KEYS = {
  ArrowLeft: () => camera.pan(-STEP, 0),
  ArrowRight: () => camera.pan(STEP, 0),
  ArrowUp: () => camera.pan(0, -STEP),
  ArrowDown: () => camera.pan(0, STEP),
  "+": () => camera.zoom(ZOOM),
  "=": () => camera.zoom(ZOOM),
  "-": () => camera.zoom(1 / ZOOM),
  0: () => {
    camera.fit();
    camera.moved = true;
  },
};

let size; // of the last drawing, which changes with its layout
let notable; // the id of the box that was last brought into view
let matches = [], visited; // `visited` is the id of the match that Enter last went to

function open() {
  camera.open(byId(notable) ?? camera.svg.querySelector(".box"));
}

// At first, and each time that the server sends another drawing.
function adopt() {
  const svg = (camera.svg = canvas.querySelector(".drawing"));
  for (const key of byId("diagram-legend").children) {
    key.classList.toggle("unused", !svg?.querySelector(key.dataset.matches));
  }
  for (const tool of document.querySelectorAll(".diagram-tools :is(input, button)")) tool.disabled = !svg;
  if (!svg) return;
  const before = { size, notable };
  ({ size, notable } = svg.dataset);
  if (size !== before.size && !camera.moved) open();
  else camera.show();
  if (notable && notable !== before.notable) camera.reveal(byId(notable));
  find();
}

function find() {
  const wanted = search.value.trim().toLowerCase();
  const has = (lines) => wanted && lines.map((x) => x.textContent).join(" ").toLowerCase().includes(wanted);
  const byName = [], byDetail = [];
  for (const part of camera.svg.querySelectorAll(".box:not([data-role=connector]), .frame")) {
    const lines = [...part.querySelectorAll("text")], found = Boolean(has(lines));
    if (found) (has(lines.slice(0, 1)) ? byName : byDetail).push(part);
    part.classList.toggle("match", found);
    part.classList.toggle("visited", found && part.id === visited);
  }
  matches = [...byName, ...byDetail];
  const count = matches.length, place = matches.indexOf(byId(visited)) + 1;
  const total = count === 1 ? "1 match" : `${count || "No"} matches`;
  const text = !wanted ? "" : place ? `${place} of ${count}` : total;
  // A screen reader says it again each time that it is set.
  if (byId("diagram-matches").value !== text) byId("diagram-matches").value = text;
}

function visit(step) {
  if (!matches.length) return;
  const place = matches.indexOf(byId(visited));
  const match = matches.at(place < 0 ? Math.min(step, 0) : (place + step) % matches.length);
  visited = match.id;
  camera.centre(match);
  find();
}

function listen() {
  search.addEventListener("input", () => {
    visited = undefined;
    find();
  });
  search.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter") visit(event.shiftKey ? -1 : 1);
    else if (event.key === "Tab" && !event.shiftKey && byId(visited)?.matches("a")) {
      byId(visited).focus({ preventScroll: true });
    } else if (event.key === "Escape") {
      [search.value, visited] = ["", undefined];
      find();
      canvas.focus();
    } else return;
    event.preventDefault();
  });
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("input, textarea, select");
    if (!camera.svg || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    // The arrows are the page's own, except within the pane.
    const isOurs = !event.key?.startsWith("Arrow") || event.target.closest(".diagram");
    if (event.key === "/") {
      search.focus();
      search.select();
    } else if (isOurs && Object.hasOwn(KEYS, event.key)) KEYS[event.key]();
    else return;
    event.preventDefault();
  });
  for (const button of document.querySelectorAll(".diagram-tools button")) {
    button.addEventListener("click", KEYS[button.dataset.key]);
  }
  canvas.addEventListener("click", (event) => {
    const end = byId(event.target.closest("[data-leads-to]")?.dataset.leadsTo);
    if (end && !event.defaultPrevented) camera.centre(end);
  });
  // Not when focus is only being put back, in a drawing that has yet to be adopted.
  canvas.addEventListener("focusin", ({ target }) => {
    if (camera.svg?.contains(target) && target.matches("a:focus-visible")) camera.reveal(target);
  });
  canvas.addEventListener("gen:updated", adopt);
}

// A reload keeps the view. Each graph and run has its own, for as long as the tab is open.
function remember() {
  const query = new URLSearchParams(location.search);
  const key = JSON.stringify(["view", location.pathname, query.get("graph"), query.get("id")]);
  try {
    const kept = JSON.parse(sessionStorage.getItem(key));
    if (kept) [camera.view, camera.moved, notable] = [kept.view, true, kept.notable];
    addEventListener("pagehide", () => {
      sessionStorage.setItem(key, JSON.stringify(camera.moved ? { view: camera.view, notable } : null));
    });
  } catch {
    // The browser allows no storage.
  }
}

if (canvas) {
  document.querySelector(".diagram-tools").hidden = false;
  remember();
  adopt();
  listen();
  followPointers(camera);
  new ResizeObserver(() => camera.svg && (camera.moved ? camera.show() : open())).observe(canvas);
}
