// Which part of a drawing is shown, and the pointers and wheel that move it.

const MARGIN = 28; // pixels
const LARGEST = 3, LARGEST_FIT = 1.25, SMALLEST_READABLE = 0.5, READABLE = 0.85;
const DRAG = 5; // a press that moves fewer pixels is a click
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Camera {
  // The point of the drawing at the middle of the canvas, and pixels for each of its units.
  view = { x: 0, y: 0, scale: 1 };
  moved = false; // since it opened or was fitted
  svg = null;

  constructor(canvas) {
    this.canvas = canvas;
  }

  get size() {
    return this.svg.dataset.size.split(" ").map(Number);
  }

  get fittingScale() {
    const [width, height] = this.size, { clientWidth, clientHeight } = this.canvas;
    const room = (pixels) => Math.max(pixels - 2 * MARGIN, 1);
    return Math.min(room(clientWidth) / width, room(clientHeight) / height, LARGEST_FIT);
  }

  limited(scale) {
    return clamp(scale, Math.min(this.fittingScale, SMALLEST_READABLE) / 2, LARGEST);
  }

  // The middle stays within the drawing, so that it cannot be lost.
  show({ x, y, scale } = this.view) {
    const [width, height] = this.size;
    this.view = { x: clamp(x, 0, width), y: clamp(y, 0, height), scale };
    const across = this.canvas.clientWidth / scale, down = this.canvas.clientHeight / scale;
    const box = [this.view.x - across / 2, this.view.y - down / 2, across, down];
    this.svg.setAttribute("viewBox", box.join(" "));
  }

  fit() {
    const [width, height] = this.size;
    this.show({ x: width / 2, y: height / 2, scale: this.fittingScale });
  }

  // All of it if that can be read, or else the part round this element.
  open(element) {
    this.fit();
    if (element && this.view.scale < SMALLEST_READABLE) this.centre(element);
    this.moved = false;
  }

  pan(right, down) {
    const { x, y, scale } = this.view;
    this.show({ x: x + right / scale, y: y + down / scale, scale });
    this.moved = true;
  }

  // The point under the pointer, if there is one, stays under it.
  zoom(factor, pointer) {
    const [right, down] = pointer ? this.fromMiddle(pointer) : [0, 0];
    const { x, y, scale: before } = this.view, scale = this.limited(before * factor);
    const change = 1 / before - 1 / scale;
    this.show({ x: x + right * change, y: y + down * change, scale });
    this.moved = true;
  }

  fromMiddle({ x, y }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    return [x - left - width / 2, y - top - height / 2];
  }

  // It goes to the middle, but shows no empty space above or below the drawing.
  centre(element) {
    const [width, height] = this.size, box = (element.querySelector("text") ?? element).getBBox();
    const scale = this.view.scale < SMALLEST_READABLE ? READABLE : this.view.scale;
    const allAcross = width * scale <= this.canvas.clientWidth;
    const half = Math.min((this.canvas.clientHeight / 2 - 1.5 * MARGIN) / scale, height / 2);
    const x = allAcross ? width / 2 : box.x + box.width / 2;
    const y = clamp(box.y + box.height / 2 + height, half, height - half);
    this.show({ x, y, scale });
    this.moved = true;
  }

  // It moves only if it has to. Of a frame, the title is enough.
  reveal(element) {
    const shown = element.querySelector(element.matches(".frame") ? "text" : ".ring");
    const box = shown.getBoundingClientRect(), pane = this.canvas.getBoundingClientRect();
    const across = box.left >= pane.left && box.right <= pane.right;
    if (!across || box.top < pane.top || box.bottom > pane.bottom) this.centre(element);
  }
}

// One pointer drags, and two also pinch.
export function followPointers(camera) {
  const { canvas } = camera, pointers = new Map();
  let dragged = false;
  const pageScrolls = () => getComputedStyle(canvas).touchAction !== "none";
  const spread = () => {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, gap: Math.hypot(a.x - b.x, a.y - b.y) };
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button || !camera.svg) return;
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    dragged = pointers.size > 1;
  });
  addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId), now = { x: event.clientX, y: event.clientY };
    if (!last || !camera.svg) return;
    const across = Math.abs(now.x - last.x), down = Math.abs(now.y - last.y);
    const isScroll = event.pointerType === "touch" && down > across && pageScrolls();
    if (!dragged && (Math.hypot(across, down) < DRAG || isScroll)) return;
    dragged = true;
    canvas.classList.add("dragging");
    canvas.setPointerCapture(event.pointerId); // the drawing under it may be replaced
    const before = spread();
    pointers.set(event.pointerId, now);
    const after = spread();
    camera.pan(before.x - after.x, before.y - after.y);
    if (before.gap && after.gap) camera.zoom(after.gap / before.gap, after);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, (event) => {
      pointers.delete(event.pointerId);
      if (!pointers.size) canvas.classList.remove("dragging");
    });
  }
  // A click by keyboard has no `detail`.
  canvas.addEventListener("click", (event) => dragged && event.detail && event.preventDefault(), true);
  canvas.addEventListener("dragstart", (event) => event.preventDefault());

  const wheel = (event) => {
    // Where the page scrolls, the wheel is left to it. A touchpad's pinch comes with Ctrl.
    if (!camera.svg || (pageScrolls() && !event.ctrlKey)) return;
    event.preventDefault();
    const unit = event.deltaMode ? 30 : 1, [right, down] = [event.deltaX * unit, event.deltaY * unit];
    if (Math.abs(right) > Math.abs(down)) return camera.pan(right, 0);
    const step = clamp(down * (event.ctrlKey ? 0.01 : 0.002), -0.3, 0.3);
    camera.zoom(Math.exp(-step), { x: event.clientX, y: event.clientY });
  };
  canvas.addEventListener("wheel", wheel, { passive: false });
}
