// The samples over the decision regions, or over the map of the hovered unit. Pointer tools edit them.

const PICK_RADIUS = 14; // pixels
const ERASER_RADIUS = 16;
const STROKE_SPACING = 9;

function addMarker(path, center, radius, label) {
  const [x, y] = center;
  const cornerCount = [0, 3, 4, 4, 3][label % 5];
  if (!cornerCount) return path.arc(x, y, radius, 0, 2 * Math.PI);
  const rotation = [0, -0.5, 0.25, 0, 0.5][label % 5] * Math.PI;
  for (let corner = 0; corner <= cornerCount; corner++) {
    const angle = rotation + (2 * Math.PI * corner) / cornerCount;
    path.lineTo(x + 1.3 * radius * Math.cos(angle), y + 1.3 * radius * Math.sin(angle));
  }
}

/** @extends {PlotView<DataPanel>} */
class SamplesView extends PlotView {
  /** @type {"select" | "erase" | number} A number is the label of the class to draw. */
  tool = "select";
  cursor = null; // in the unit square
  pointImage = createElement("canvas");

  constructor(view) {
    super(view, "data");
    this.tools = createElement("span", "bplab-tools", this.footer, {role: "group"});
    this.canvas.onpointerdown = (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.moveCursor(this.toUnitSquare(event));
      this.applyTool(false);
    };
    this.canvas.onpointermove = (event) => {
      this.moveCursor(this.toUnitSquare(event));
      if (!event.buttons || this.tool === "select" || !this.lastApplied) return;
      const [x, y] = this.lastApplied;
      if (Math.hypot(event.offsetX - x, event.offsetY - y) >= STROKE_SPACING) this.applyTool(true);
    };
    this.canvas.onpointerleave = this.canvas.onblur = () => this.moveCursor(null);
    const moveByKey = (dx, dy) => {
      const [u, v] = this.cursor ?? [0.5, 0.5];
      this.moveCursor([clamp(u + dx / 40, 0, 1), clamp(v - dy / 40, 0, 1)], true);
    };
    this.listenToKeys(moveByKey, () => {
      moveByKey(0, 0);
      this.applyTool(false);
    });
  }

  /** @param {DataPanel} content */
  update(content) {
    super.update(content);
    const {labels, send, frame} = this.view;
    // Other data puts the pen down, so that a click does not start a new drawing by accident.
    if (frame.data_name !== this.dataName && frame.data_name !== "drawn by you") this.tool = "select";
    this.dataName = frame.data_name;
    const classes = frame.data_name && content.kind === "plane" ? [content.classes.slice(0, 8)] : [];
    syncChildren(this.tools, classes, (entries) => {
      const addButton = (name, onclick, title = labels[name]) =>
        Object.assign(createButton(this.tools, name in ICON_PATHS ? name : "", "", onclick, title), {name});
      addButton("select", () => this.selectTool("select"));
      entries.forEach(([name, symbol, color], label) => {
        const title = labels.draw.replace("{name}", () => name);
        const button = addButton(label, () => this.selectTool(label), title);
        createElement("i", `bplab-${symbol}`, button).style.color = color;
      });
      addButton("erase", () => this.selectTool("erase"));
      addButton("clear", () => {
        send({type: "edit_points", position: [0, 0], label: null, radii: [9, 9], is_drag: false});
        this.selectTool(0);
      });
      this.undo = addButton("undo", () => send({type: "undo_drawing"}));
    });
    if (classes.length) this.undo.disabled = !frame.active_buttons.includes("undo");
    this.selectTool(this.tool);
  }

  selectTool(tool) {
    this.tool = this.canvas.dataset.tool = tool;
    for (const button of [...this.tools.querySelectorAll("button")].slice(0, -2)) {
      button.ariaPressed = String(button.name === String(tool));
    }
  }

  moveCursor(position, byKeyboard = false) {
    this.cursor = position?.every((coordinate) => coordinate >= 0 && coordinate <= 1) ? position : null;
    this.byKeyboard = byKeyboard;
    this.view.requestDraw(this);
  }

  // Returns the index of the training point at the cursor, or -1.
  findNearestPoint() {
    const [x, y] = this.toPixels(this.cursor);
    const points = this.pixels.slice(0, this.content.samples.length);
    const distances = points.map((point) => Math.hypot(point[0] - x, point[1] - y));
    return distances.indexOf(Math.min(...distances, this.byKeyboard ? Infinity : PICK_RADIUS));
  }

  applyTool(is_drag) {
    const {tool, cursor: position, view} = this;
    if (!position) return;
    this.lastApplied = this.toPixels(position);
    if (tool === "select") {
      const index = this.findNearestPoint();
      if (index >= 0) view.send({type: "set_sample_number", value: this.content.samples[index] + 1});
    } else {
      const radii = this.box.slice(2).map((side) => ERASER_RADIUS / side);
      view.send({type: "edit_points", position, label: tool === "erase" ? null : tool, radii, is_drag});
    }
  }

  draw(context, theme) {
    const {kind, regions, bands, classes, samples} = this.content;
    const unit = this.view.networkView.getHoveredMap();
    const hasPoints = !unit || kind === "plane" || kind === "curve";
    this.drawAxes(context, theme, kind === "curve", hasPoints, !unit || kind !== "scatter");
    const [left, top, width, height] = this.box;
    context.save();
    context.beginPath();
    context.roundRect(...this.box, 5);
    context.clip();
    if (unit) this.drawUnitMap(context, theme, unit);
    else if (regions) this.drawGridImage(context, renderImage(regions, regions.shape[1]));
    for (const [label, corners] of unit ? [] : bands.entries()) {
      const [[x0, y0], [x1, y1]] = this.listPixels(corners);
      Object.assign(context, {fillStyle: `${classes[label]?.[2]}29`}).fillRect(x0, y0, x1 - x0, y1 - y0);
    }
    this.updatePointImage(theme);
    if (hasPoints) context.drawImage(this.pointImage, 0, 0, this.width, this.height);
    if (!unit || kind === "curve") this.drawLines(context, theme);
    context.restore();
    this.showTooltip(unit?.caption, left + width / 2, top + 34);
    const selected = this.pixels[samples.indexOf(this.view.frame.microscope?.sample_index)];
    if (selected && hasPoints) {
      this.drawCircle(selected, 8, theme.paper, 5);
      this.drawCircle(selected, 8, theme.ink, 2.5);
    }
    if (this.cursor && this.view.isLive) this.drawCursor(theme, this.toPixels(this.cursor));
  }

  drawCursor(theme, cursor) {
    const {tool} = this;
    if (tool === "erase") return this.drawCircle(cursor, ERASER_RADIUS, theme.ink, 1);
    if (tool !== "select") return this.drawCircle(cursor, 5, theme.paper, 1.5, this.content.classes[tool][2]);
    const nearest = this.pixels[this.findNearestPoint()];
    if (nearest) this.drawCircle(nearest, 7, theme.ink, 1.5);
    if (this.byKeyboard) this.drawCircle(cursor, 2, theme.paper, 1, theme.ink);
  }

  // The first and last pixel centers of `image` lie on the edges of the axes, as Python's grid does.
  drawGridImage(context, image) {
    const [left, top, width, height] = this.box;
    const [dx, dy] = [width / (image.width - 1), height / (image.height - 1)];
    context.drawImage(image, left - dx / 2, top - dy / 2, width + dx, height + dy);
  }

  drawUnitMap(context, theme, {image, values}) {
    const {kind} = this.content;
    context.globalAlpha = {plane: 0.72, curve: 0.3}[kind] ?? 1;
    context.imageSmoothingEnabled = kind === "plane" || kind === "curve";
    if (kind === "plane") this.drawGridImage(context, image);
    else context.drawImage(image, ...this.box);
    context.globalAlpha = 1;
    const getPoint = (value, index) => this.toPixels([index / (values.length - 1), 0.5 + value / 280]);
    if (kind === "curve") this.drawPolyline(Array.from(values, getPoint), theme.muted, 3);
  }

  // Thousands of markers cost more than the rest of a frame, and in a plane they do not move: cache them.
  updatePointImage(theme) {
    const {points, labels, samples, classes} = this.content;
    const key = [points, labels, samples.length, theme.paper, this.canvas.width, this.box].join();
    if (key === this.pointImageKey) return;
    this.pointImageKey = key;
    this.pixels = this.listPixels(points);
    const {width, height} = this.canvas;
    const context = Object.assign(this.pointImage, {width, height}).getContext("2d");
    context.setTransform(this.context.getTransform());
    const radius = clamp(9.5 / labels.length ** 0.2, 1.8, 6);
    for (let index = labels.length - 1; index >= 0; index--) {
      const isTest = index >= samples.length;
      const color = classes[labels[index]][2];
      context.beginPath();
      addMarker(context, this.pixels[index], radius, labels[index]);
      context.fillStyle = isTest ? theme.paper : color;
      context.strokeStyle = isTest ? color : theme.paper;
      context.lineWidth = isTest ? radius / 2.2 : radius / 5;
      if (!isTest) context.stroke();
      context.fill();
      if (isTest) context.stroke();
    }
  }
}
