// The samples over the network's decision regions, or over the map of the hovered unit. Pointer tools edit them.

const PICK_RADIUS = 14; // pixels
const ERASER_RADIUS = 16;
const STROKE_SPACING = 9;

function addMarker(path, x, y, radius, label) {
  const cornerCount = [0, 3, 4, 4, 3][label % 5];
  if (!cornerCount) {
    path.moveTo(x + radius, y);
    return path.arc(x, y, radius, 0, 2 * Math.PI);
  }
  const rotation = [0, -0.5, 0.25, 0, 0.5][label % 5] * Math.PI;
  for (let corner = 0; corner <= cornerCount; corner++) {
    const angle = rotation + (2 * Math.PI * corner) / cornerCount;
    path[corner ? "lineTo" : "moveTo"](x + 1.3 * radius * Math.cos(angle), y + 1.3 * radius * Math.sin(angle));
  }
}

class DataPanel extends PlotPanel {
  constructor(view) {
    super(view, "data", view.labels.data_panel);
    this.tools = createElement("span", "bplab-tools", this.footer, {role: "group", ariaLabel: view.labels.tools});
    this.tool = "select"; // "erase", or the label of the class to draw
    this.cursor = null; // in the unit square
    const {canvas} = this;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.moveCursor(this.toUnitSquare(event));
      this.applyTool();
    };
    canvas.onpointermove = (event) => {
      this.moveCursor(this.toUnitSquare(event));
      if (!event.buttons || this.tool === "select" || !this.lastApplied) return;
      const [x, y] = this.lastApplied;
      if (Math.hypot(event.offsetX - x, event.offsetY - y) >= STROKE_SPACING) this.applyTool(true);
    };
    canvas.onpointerleave = canvas.onblur = () => this.moveCursor(null);
    canvas.onkeydown = (event) => {
      const [u, v] = this.cursor ?? [0.5, 0.5];
      const direction = ARROW_KEYS[event.key];
      if (!direction && event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      const [du, dv] = direction ?? [0, 0];
      this.moveCursor([clamp(u + du / 40, 0, 1), clamp(v - dv / 40, 0, 1)], true);
      if (!direction) this.applyTool();
    };
  }

  update(content) {
    super.update(content);
    if (!content) return;
    const {labels} = this.view;
    const classes = this.view.frame.editable ? content.classes.slice(0, 8) : [];
    syncChildren(this.tools, classes.length ? [classes] : [], () => {
      const addTool = (tool, icon, title) =>
        Object.assign(createButton(this.tools, icon, "", () => this.selectTool(tool), title), {tool});
      addTool("select", "select", labels.select);
      classes.forEach(({color, draw_label}, label) => {
        createElement("i", `bplab-marker${label % 5}`, addTool(label, "", draw_label)).style.color = color;
      });
      addTool("erase", "erase", labels.erase);
      const clearPoints = () => {
        this.view.send({type: "clear_points"});
        this.selectTool(0);
      };
      createButton(this.tools, "clear", "", clearPoints, labels.clear);
      this.undo = createButton(this.tools, "undo", "", () => this.view.send({type: "undo_drawing"}), labels.undo);
    });
    if (this.undo) this.undo.disabled = !this.view.frame.can_undo;
    this.selectTool([...this.tools.children].some(({tool}) => tool === this.tool) ? this.tool : "select");
  }

  selectTool(tool) {
    this.tool = tool;
    for (const button of this.tools.children) if ("tool" in button) button.ariaPressed = button.tool === tool;
    this.canvas.dataset.tool = tool === "select" ? "select" : "edit";
  }

  moveCursor(position, byKeyboard = false) {
    const isInside = position?.every((coordinate) => coordinate >= 0 && coordinate <= 1);
    Object.assign(this, {cursor: isInside ? position : null, byKeyboard});
    this.view.requestDraw(this);
  }

  findNearestPoint() {
    const [x, y] = this.toPixels(...this.cursor);
    let [nearest, shortest] = [null, this.byKeyboard ? Infinity : PICK_RADIUS];
    for (let index = 0; index < this.content.samples.length; index++) {
      const [pointX, pointY] = this.getPoint(this.content.points, index);
      const distance = Math.hypot(pointX - x, pointY - y);
      if (distance < shortest) [nearest, shortest] = [index, distance];
    }
    return nearest;
  }

  applyTool(is_drag = false) {
    if (!this.cursor) return;
    const {tool, cursor: position, view} = this;
    this.lastApplied = this.toPixels(...position);
    if (tool === "erase") {
      view.send({type: "erase_points", position, is_drag, radii: this.box.slice(2).map((side) => ERASER_RADIUS / side)});
    } else if (tool !== "select") {
      view.send({type: "add_point", position, label: tool, is_drag});
    } else {
      const index = this.findNearestPoint();
      if (index !== null) view.send({type: "select_sample", index: this.content.samples[index]});
    }
  }

  draw(context, theme) {
    const {kind, regions, bands, classes, points, samples} = this.content;
    const unit = this.view.networkPanel.getHoveredMap();
    const hasPoints = !unit || kind === "plane" || kind === "curve";
    this.drawAxes(context, theme, {grid: kind === "curve", hideX: !hasPoints, hideY: unit && kind === "scatter"});
    const [left, top, width, height] = this.box;
    context.save();
    context.beginPath();
    context.roundRect(...this.box, 5);
    context.clip();
    if (unit) this.drawUnitMap(context, theme, unit);
    else if (regions) this.drawRegions(context, regions);
    for (const [label, u0, v0, u1, v1] of unit ? [] : bands) {
      Object.assign(context, {fillStyle: classes[label].color, globalAlpha: 0.16});
      context.fillRect(...this.toPixels(u0, v1), (u1 - u0) * width, (v1 - v0) * height);
    }
    context.globalAlpha = 1;
    if (hasPoints) context.drawImage(this.getPointImage(theme), 0, 0, this.width, this.height);
    if (!unit || kind === "curve") this.drawLines(context, theme);
    context.restore();
    this.showTooltip(unit?.caption, left + width / 2, top + 34);
    if (!hasPoints) return;

    const selected = samples.indexOf(this.view.frame.microscope?.sample_index);
    if (selected >= 0) {
      this.drawCircle(this.getPoint(points, selected), 8, theme.paper, 5);
      this.drawCircle(this.getPoint(points, selected), 8, theme.highlight, 2.5);
    }
    if (!this.cursor || !this.view.isLive) return;
    const cursor = this.toPixels(...this.cursor);
    if (this.tool === "erase") this.drawCircle(cursor, ERASER_RADIUS, theme.ink, 1);
    else if (this.tool !== "select") this.drawCircle(cursor, 5, theme.paper, 1.5, classes[this.tool].color);
    else {
      const nearest = this.findNearestPoint();
      if (nearest !== null) this.drawCircle(this.getPoint(points, nearest), 7, theme.ink, 1.5);
      if (this.byKeyboard) this.drawCircle(cursor, 2, theme.paper, 1, theme.ink);
    }
  }

  // The first and last pixel centers of `image` lie on the edges of the axes, as Python's grid does.
  drawGridImage(context, image) {
    const [left, top, width, height] = this.box;
    const [dx, dy] = [width / (image.width - 1), height / (image.height - 1)];
    context.drawImage(image, left - dx / 2, top - dy / 2, width + dx, height + dy);
  }

  drawRegions(context, regions) {
    const colors = this.content.classes.map(({color}) => parseColor(color));
    const {labels, confidence} = regions;
    const image = renderImage(labels.shape[1], labels.shape[0], (pixels) => {
      for (let index = 0; index < labels.length; index++) {
        const color = colors[labels[index]];
        for (let channel = 0; channel < 3; channel++) pixels[4 * index + channel] = color[channel];
        pixels[4 * index + 3] = 6 + 0.2 * confidence[index];
      }
    });
    this.drawGridImage(context, image);
  }

  drawUnitMap(context, theme, {image, values}) {
    const {kind} = this.content;
    context.globalAlpha = {plane: 0.72, curve: 0.3}[kind] ?? 1;
    context.imageSmoothingEnabled = kind === "plane" || kind === "curve";
    if (kind === "plane") this.drawGridImage(context, image);
    else context.drawImage(image, ...this.box);
    context.globalAlpha = 1;
    if (kind !== "curve") return;
    Object.assign(context, {strokeStyle: theme.highlight, lineWidth: 2.5}).beginPath();
    values.forEach((value, index) => context.lineTo(...this.toPixels(index / (values.length - 1), 0.5 + value / 280)));
    context.stroke();
  }

  // Thousands of markers cost more than the rest of a frame, and in a plane they do not move: cache them.
  getPointImage(theme) {
    const {points, labels, samples, classes, points_key} = this.content;
    const key = [points_key, theme.paper, this.canvas.width, ...this.box].join();
    if (key === this.pointImageKey) return this.pointImage;
    this.pointImageKey = key;
    this.pointImage ??= createElement("canvas");
    const context = Object.assign(this.pointImage, {width: this.canvas.width, height: this.canvas.height}).getContext("2d");
    context.setTransform(this.context.getTransform());
    const lighten = (channel) => channel + (255 - channel) * (theme === THEMES.dark ? 0.25 : 0);
    const colors = classes.map(({color}) => `rgb(${parseColor(color).map(lighten)})`);
    const radius = clamp(9.5 / labels.length ** 0.2, 1.8, 6);
    for (let index = labels.length - 1; index >= 0; index--) {
      const isTest = index >= samples.length;
      const color = colors[labels[index]];
      context.beginPath();
      addMarker(context, ...this.getPoint(points, index), radius, labels[index]);
      context.fillStyle = isTest ? theme.paper : color;
      context.strokeStyle = isTest ? color : theme.paper;
      context.lineWidth = isTest ? radius / 2.2 : radius / 5;
      if (!isTest) context.stroke();
      context.fill();
      if (isTest) context.stroke();
    }
    return this.pointImage;
  }
}
