// A canvas in a titled panel, the two color themes, and axes. Python sends coordinates in the unit square.

const COORDINATE_SCALE = 65535; // a coordinate of 1 as a uint16

const THEMES = {
  light: {
    ink: "#222831", muted: "#66707c", grid: "#e4e7eb", paper: "#ffffff", neutral: "#f7f7f7",
    positive: "#1b8a5a", negative: "#8e5bb5", highlight: "#d55e00", warning: "#d99000",
    training: "#332288", test: "#ee6677", pinned: "#9aa1ab", student: "#c2188f",
  },
  dark: {
    ink: "#eef0f3", muted: "#a3abb6", grid: "#33373d", paper: "#16181b", neutral: "#24272c",
    positive: "#45d39a", negative: "#bf8cf0", highlight: "#ff8a3d", warning: "#ffc247",
    training: "#a79bff", test: "#ff8795", pinned: "#7b8490", student: "#ff6ad5",
  },
};

const LINE_STYLES = {
  boundary: {color: "ink", width: 1.8},
  training: {color: "training", width: 2},
  test: {color: "test", width: 1.4},
  pinned: {color: "pinned", width: 1.6, dash: [5, 4]},
  student: {color: "student", width: 2.2, dash: [6, 5]},
};

const ARROW_KEYS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const parseColor = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));

const scratchContext = createElement("canvas").getContext("2d", {willReadFrequently: true});

// Returns a canvas with these pixels, which is valid until the next call.
function renderImage(columnCount, rowCount, fillPixels) {
  const pixels = new ImageData(columnCount, rowCount);
  fillPixels(pixels.data);
  Object.assign(scratchContext.canvas, {width: columnCount, height: rowCount});
  scratchContext.putImageData(pixels, 0, 0);
  return scratchContext.canvas;
}

class Panel {
  constructor(view, name, description) {
    this.view = view;
    this.element = createElement("section", `bplab-panel bplab-${name}`, view.panels);
    const header = createElement("header", "", this.element);
    this.title = createElement("span", "bplab-title", header);
    this.scores = createElement("span", "bplab-scores", header);
    const holder = createElement("div", "bplab-canvas", this.element);
    this.canvas = createElement("canvas", "", holder, {tabIndex: 0, role: "application", ariaLabel: description});
    this.tooltip = createElement("div", "bplab-tooltip", holder, {hidden: true, ariaLive: "polite"});
    this.footer = createElement("footer", "", this.element);
    this.legend = createElement("span", "bplab-legend", this.footer);
    this.context = this.canvas.getContext("2d");
    this.observer = new ResizeObserver(([{contentRect}]) => {
      [this.width, this.height] = [contentRect.width, contentRect.height];
      view.requestDraw();
    });
    this.observer.observe(holder);
  }

  update(content) {
    this.content = content;
    this.element.hidden = !content;
    if (!content) return;
    setText(this.title, content.title);
    syncChildren(this.scores, content.scores, ({label, value, role}) => {
      const score = createElement("span", `bplab-score bplab-${role}-score`, this.scores, {textContent: `${label} `});
      createElement("b", "", score, {textContent: value});
    });
    syncChildren(this.legend, content.legend, ({label, symbol, role, color}) => {
      const entry = createElement("span", "", this.legend, {title: label});
      createElement("i", `bplab-${symbol}`, entry).style.color = color ?? `var(--bplab-${role})`;
      entry.append(label);
    });
  }

  redraw() {
    if (!this.content || !this.width) return;
    const {canvas, context, width, height} = this;
    const [pixelWidth, pixelHeight] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== pixelWidth || canvas.height !== pixelHeight) {
      Object.assign(canvas, {width: pixelWidth, height: pixelHeight});
    }
    context.setTransform(pixelWidth / width, 0, 0, pixelHeight / height, 0, 0);
    context.clearRect(0, 0, width, height);
    context.font = `11px ${this.view.fontFamily}`;
    context.lineJoin = "round";
    this.draw(context, this.view.theme);
  }

  showTooltip(text, x, y) {
    this.tooltip.hidden = !text;
    if (!text) return;
    setText(this.tooltip, text);
    const left = clamp(x - this.tooltip.offsetWidth / 2, 0, this.width - this.tooltip.offsetWidth);
    this.tooltip.style.translate = `${left}px ${y - this.tooltip.offsetHeight - 6}px`;
  }

  drawText(text, x, y, color, align = "center", maxWidth = undefined) {
    Object.assign(this.context, {fillStyle: color, textAlign: align, textBaseline: "middle"});
    this.context.fillText(text, x, y, maxWidth);
  }

  // `text`, shortened with an ellipsis to at most `width` pixels.
  truncateText(text, width) {
    const characters = [...text];
    while (characters.length > 1 && this.context.measureText(text).width > width) {
      characters.pop();
      text = `${characters.join("")}…`;
    }
    return text;
  }
}

class PlotPanel extends Panel {
  toPixels(u, v) {
    const [left, top, width, height] = this.box;
    return [left + u * width, top + (1 - v) * height];
  }

  toUnitSquare({offsetX, offsetY}) {
    const [left, top, width, height] = this.box;
    return [(offsetX - left) / width, 1 - (offsetY - top) / height];
  }

  getPoint(points, index) {
    return this.toPixels(points[2 * index] / COORDINATE_SCALE, points[2 * index + 1] / COORDINATE_SCALE);
  }

  drawAxes(context, theme, {grid = false, hideX = false, hideY = false} = {}) {
    const {x, y} = this.content;
    const tickWidth = Math.min(84, Math.max(8, ...y.ticks.map(([, label]) => context.measureText(label).width)));
    const left = Math.round(tickWidth + (y.label ? 24 : 8));
    const [, top, width, height] = (this.box = [left, 4, this.width - left - 6, this.height - 38]);
    Object.assign(context, {strokeStyle: theme.grid, lineWidth: 1});
    context.beginPath();
    let previousRight = -Infinity;
    for (const [position, label] of hideX ? [] : x.ticks) {
      const column = Math.round(this.toPixels(position, 0)[0]) + 0.5;
      const halfWidth = context.measureText(label).width / 2;
      const center = Math.min(column, this.width - halfWidth);
      context.moveTo(column, grid ? top : top + height);
      context.lineTo(column, top + height + 3);
      if (center - halfWidth < previousRight + 5) continue;
      this.drawText(label, center, top + height + 12, theme.muted);
      previousRight = center + halfWidth;
    }
    for (const [position, label] of hideY ? [] : y.ticks) {
      const row = Math.round(this.toPixels(0, position)[1]) + 0.5;
      context.moveTo(left - 3, row);
      context.lineTo(grid ? left + width : left, row);
      this.drawText(this.truncateText(label, tickWidth), left - 5, Math.max(row, 6), theme.muted, "right");
    }
    context.stroke();
    if (!hideX) this.drawText(this.truncateText(x.label, width), left + width / 2, this.height - 7, theme.muted);
    context.save();
    context.rotate(-Math.PI / 2);
    if (!hideY) this.drawText(this.truncateText(y.label, height), -top - height / 2, 7, theme.muted);
    context.restore();
  }

  drawLines(context, theme) {
    for (const {role, points} of this.content.lines) {
      const {color, width, dash = []} = LINE_STYLES[role];
      Object.assign(context, {strokeStyle: theme[color], lineWidth: width});
      context.setLineDash(dash);
      context.beginPath();
      for (let index = 0; index < points.length / 2; index++) context.lineTo(...this.getPoint(points, index));
      context.stroke();
    }
    context.setLineDash([]);
  }

  drawCircle([x, y], radius, stroke, lineWidth, fill) {
    const context = Object.assign(this.context, {strokeStyle: stroke, lineWidth});
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    if (fill) Object.assign(context, {fillStyle: fill}).fill();
    context.stroke();
  }
}

class ErrorPanel extends PlotPanel {
  constructor(view) {
    super(view, "error", view.labels.error_panel);
    this.canvas.tabIndex = -1; // the epoch slider is its keyboard equivalent
    this.canvas.role = "img";
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      if (!event.buttons || !view.frame.timeline) return;
      const position = clamp(this.toUnitSquare(event)[0], 0, 1);
      view.send({type: "set_epoch", value: Math.round(position * this.content.epoch_count)});
    };
  }

  draw(context, theme) {
    this.drawAxes(context, theme, {grid: true});
    const marker = this.getPoint(this.content.marker, 0);
    const [left, top, width, height] = this.box;
    for (const [opacity, right] of [[0.22, left + width], [1, marker[0]]]) { // what is yet to come is faint
      context.save();
      context.beginPath();
      context.rect(0, 0, right + 1, top + height + 2);
      context.clip();
      context.globalAlpha = opacity;
      this.drawLines(context, theme);
      context.restore();
    }
    this.drawCircle(marker, 4.5, theme.paper, 1.5, theme.training);
  }
}
