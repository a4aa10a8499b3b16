// A canvas in a titled panel, and axes. Python sends coordinates in the unit square.

const COORDINATE_SCALE = 65535; // a coordinate of 1 as a uint16
const LINE_STYLES = {
  boundary: {color: "ink", width: 1.8},
  training: {color: "training", width: 2},
  test: {color: "test", width: 1.4},
  pinned: {color: "pinned", width: 1.6, dash: [5, 4]},
  student: {color: "student", width: 2.2, dash: [6, 5]},
};
const ARROW_KEYS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const scratchContext = createElement("canvas").getContext("2d", {willReadFrequently: true});

// Returns a canvas with these RGBA pixels, which is valid until the next call.
function renderImage(pixels, width) {
  const image = new ImageData(new Uint8ClampedArray(pixels.buffer), width);
  Object.assign(scratchContext.canvas, {width, height: image.height});
  scratchContext.putImageData(image, 0, 0);
  return scratchContext.canvas;
}

/** @template {Panel} Content */
class CanvasView {
  /** @type {Content} */
  content;

  /** @param {FrameView} view */
  constructor(view, name) {
    this.view = view;
    this.element = createElement("section", `bplab-panel bplab-${name}`, view.panels);
    const header = createElement("header", "", this.element);
    this.title = createElement("span", "bplab-title", header);
    this.scores = createElement("span", "bplab-scores", header);
    const holder = createElement("div", "bplab-canvas", this.element);
    this.canvas = createElement("canvas", "", holder, {tabIndex: 0, role: "application"});
    this.canvas.ariaLabel = view.labels[name];
    this.tooltip = createElement("div", "bplab-tooltip", holder, {hidden: true, ariaLive: "polite"});
    this.footer = createElement("footer", "", this.element);
    this.legend = createElement("span", "bplab-legend", this.footer);
    this.context = this.canvas.getContext("2d");
    this.width = this.height = 0;
    new ResizeObserver(([{contentRect}]) => {
      ({width: this.width, height: this.height} = contentRect);
      view.requestDraw();
    }).observe(holder);
  }

  /** @param {Content} content */
  update(content) {
    this.content = content;
    this.element.hidden = !content;
    if (!content) return;
    setText(this.title, content.title);
    syncChildren(this.scores, content.scores, ([label, value]) => {
      const score = createElement("span", "bplab-score", this.scores, {textContent: `${label} `});
      createElement("b", "", score, {textContent: value});
    });
    syncChildren(this.legend, content.legend, ([label, symbol, color]) => {
      const entry = createElement("span", "", this.legend, {title: label});
      createElement("i", `bplab-${symbol}`, entry).style.color = color.replace(/^\w+/, "var(--bplab-$&)");
      entry.append(label);
    });
  }

  // Returns whether there is anything to draw.
  clear() {
    const {canvas, context, width, height} = this;
    if (!this.content || !width) return false;
    const [x, y] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== x || canvas.height !== y) Object.assign(canvas, {width: x, height: y});
    context.setTransform(x / width, 0, 0, y / height, 0, 0);
    context.clearRect(0, 0, width, height);
    Object.assign(context, {font: `11px ${this.view.theme.font}`, lineJoin: "round", textBaseline: "middle"});
    return true;
  }

  // Calls `onMove(dx, dy)` for an arrow key, and `onSelect()` for Enter or the space bar.
  listenToKeys(onMove, onSelect) {
    this.canvas.onkeydown = (event) => {
      if (event.key in ARROW_KEYS) onMove(...ARROW_KEYS[event.key]);
      else if (event.key === "Enter" || event.key === " ") onSelect();
      else return;
      event.preventDefault();
    };
  }

  showTooltip(text, x = 0, y = 0) {
    this.tooltip.hidden = !text;
    if (!text) return;
    setText(this.tooltip, text);
    const left = clamp(x - this.tooltip.offsetWidth / 2, 0, this.width - this.tooltip.offsetWidth);
    this.tooltip.style.translate = `${left}px ${y - this.tooltip.offsetHeight - 6}px`;
  }

  // Text that is wider than `maxWidth` is condensed.
  drawText(text, x, y, color, textAlign = "center", maxWidth = undefined) {
    Object.assign(this.context, {fillStyle: color, textAlign}).fillText(text, x, y, maxWidth);
  }

  drawPolyline(points, color, lineWidth) {
    Object.assign(this.context, {strokeStyle: color, lineWidth}).beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
    this.context.stroke();
  }

  drawCircle(center, radius, stroke, lineWidth, fill = "transparent") {
    const context = Object.assign(this.context, {strokeStyle: stroke, lineWidth, fillStyle: fill});
    context.beginPath();
    context.arc(center[0], center[1], radius, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
}

/** @template {PlotPanel} Content @extends {CanvasView<Content>} */
class PlotView extends CanvasView {
  /** @type {[left: number, top: number, width: number, height: number]} */
  box = [0, 0, 1, 1];

  toPixels(position) {
    const [u, v] = position;
    const [left, top, width, height] = this.box;
    return [left + u * width, top + (1 - v) * height];
  }

  toUnitSquare({offsetX, offsetY}) {
    const [left, top, width, height] = this.box;
    return [(offsetX - left) / width, 1 - (offsetY - top) / height];
  }

  /** @param {Points} points */
  listPixels(points) {
    const getPoint = (index) => [0, 1].map((axis) => points[2 * index + axis] / COORDINATE_SCALE);
    return Array.from({length: points.shape[0]}, (_, index) => this.toPixels(getPoint(index)));
  }

  drawAxes(context, theme, hasGrid, hasX = true, hasY = true) {
    const [[xLabel, xTicks], [yLabel, yTicks]] = this.content.axes;
    const tickWidth = clamp(Math.max(...yTicks.map(([, label]) => context.measureText(label).width)), 8, 84);
    const left = Math.round(tickWidth + (yLabel ? 24 : 8));
    const [, top, width, height] = (this.box = [left, 4, this.width - left - 6, this.height - 38]);
    Object.assign(context, {strokeStyle: theme.grid, lineWidth: 1});
    let previousRight = -Infinity;
    for (const [position, label] of hasX ? xTicks : []) {
      const x = Math.round(left + position * width) + 0.5;
      const halfWidth = context.measureText(label).width / 2;
      const center = Math.min(x, this.width - halfWidth);
      context.strokeRect(x, top + height + 3, 0, hasGrid ? -height - 3 : -3);
      if (center - halfWidth < previousRight + 5) continue;
      this.drawText(label, center, top + height + 12, theme.muted);
      previousRight = center + halfWidth;
    }
    for (const [position, label] of hasY ? yTicks : []) {
      const y = Math.round(top + (1 - position) * height) + 0.5;
      context.strokeRect(left - 3, y, hasGrid ? width + 3 : 3, 0);
      this.drawText(label, left - 5, Math.max(y, 6), theme.muted, "right", tickWidth);
    }
    if (hasX) this.drawText(xLabel, left + width / 2, this.height - 7, theme.muted, "center", width);
    context.rotate(-Math.PI / 2);
    if (hasY) this.drawText(yLabel, -top - height / 2, 7, theme.muted, "center", height);
    context.rotate(Math.PI / 2);
  }

  // `maxX` is the pixel at which the lines end.
  drawLines(context, theme, maxX = Infinity) {
    for (const [role, points] of this.content.lines) {
      const {color, width, dash = []} = LINE_STYLES[role];
      const visible = this.listPixels(points).filter(([x]) => x <= maxX);
      context.setLineDash(dash);
      this.drawPolyline(visible, theme[color], width);
    }
    context.setLineDash([]);
  }
}

/** @extends {PlotView<PlotPanel>} */
class ErrorView extends PlotView {
  constructor(view) {
    super(view, "error");
    Object.assign(this.canvas, {tabIndex: -1, role: "img"}); // the epoch slider is its keyboard equivalent
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      const value = Math.round(clamp(this.toUnitSquare(event)[0], 0, 1) * view.frame.timeline[1]);
      if (event.buttons) view.send({type: "set_epoch", value});
    };
  }

  draw(context, theme) {
    this.drawAxes(context, theme, true);
    for (const marker of this.listPixels(this.content.points)) {
      context.globalAlpha = 0.22; // what is yet to come is faint
      this.drawLines(context, theme);
      context.globalAlpha = 1;
      this.drawLines(context, theme, marker[0]);
      this.drawCircle(marker, 4.5, theme.paper, 1.5, theme.training);
    }
  }
}
