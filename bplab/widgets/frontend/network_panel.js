// The network: a heat map for each unit, a curve for each weight, and each layer's gradient norm.
// With the microscope open, one sample's values appear beside the units and flow along the weights.

const MAX_EDGES = 180; // for each layer; of more weights, the largest are drawn
const FLOW_DURATION = 2400; // milliseconds
const THRESHOLD_SOURCE = -1;

function getEdgePoint([x0, y0, x1, y1], t) {
  const [s, middle] = [1 - t, (x0 + x1) / 2];
  return [s ** 3 * x0 + 3 * s * t * middle + t ** 3 * x1, y0 + (y1 - y0) * t * t * (3 - 2 * t)];
}

function strokeEdge(context, [x0, y0, x1, y1], color, lineWidth, globalAlpha) {
  Object.assign(context, {strokeStyle: color, lineWidth, globalAlpha}).beginPath();
  context.moveTo(x0, y0);
  context.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
  context.stroke();
}

const formatWeight = (value) => String(+value.toPrecision(3)).replace("-", "−");

class NetworkPanel extends Panel {
  constructor(view) {
    super(view, "network", view.labels.network_panel);
    this.hovered = null; // {layer, unit}, or with `source` the weight into that unit; layer 0 is the inputs
    const {canvas} = this;
    canvas.onpointermove = (event) => this.setHovered(this.findTarget(event.offsetX, event.offsetY));
    canvas.onpointerleave = (event) => event.pointerType === "touch" || this.setHovered(null);
    canvas.onblur = () => this.setHovered(null);
    canvas.onclick = (event) => {
      this.setHovered(this.findTarget(event.offsetX, event.offsetY));
      this.selectHovered();
    };
    canvas.onkeydown = (event) => {
      const direction = ARROW_KEYS[event.key];
      if (!direction && event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      if (!direction) return this.selectHovered();
      if (!this.hovered) return this.setHovered({layer: 1, unit: 0});
      const layer = clamp(this.hovered.layer + direction[0], 0, this.tiles.length - 1);
      this.setHovered({layer, unit: clamp(this.hovered.unit + direction[1], 0, this.tiles[layer].length - 1)});
    };
  }

  update(content) {
    super.update(content);
    const {layer, unit, source = 0} = this.hovered ?? {};
    const exists = content.layers[layer]?.names[unit] && (!layer || content.layers[layer - 1].names[source]);
    if (!exists) this.hovered = null;
    const stageKey = this.view.frame.microscope?.stage_index;
    if (stageKey !== this.stageKey) Object.assign(this, {stageKey, flowStart: performance.now()});
  }

  setHovered(target) {
    if (JSON.stringify(target) === JSON.stringify(this.hovered)) return;
    this.hovered = target;
    this.canvas.style.cursor = target?.layer && this.view.isLive ? "pointer" : "";
    this.view.requestDraw();
  }

  selectHovered() {
    const {layer, unit, source = THRESHOLD_SOURCE} = this.hovered ?? {};
    if (layer) this.view.send({type: "select_weight", layer: layer - 1, source, unit});
  }

  findTarget(x, y) {
    for (const [layer, tiles] of (this.tiles ?? []).entries()) {
      const unit = tiles.findIndex((tile) => Math.max(Math.abs(tile.x - x), Math.abs(tile.y - y)) <= tile.size / 2 + 1);
      if (unit >= 0) return {layer, unit};
    }
    let [nearest, shortest] = [null, 7];
    for (const {layer, source, unit, ends} of this.edges ?? []) {
      if (x < ends[0] || x > ends[2]) continue;
      const stepCount = Math.ceil(Math.hypot(ends[2] - ends[0], ends[3] - ends[1]) / 3);
      for (let step = 0; step <= stepCount; step++) {
        const [edgeX, edgeY] = getEdgePoint(ends, step / stepCount);
        const distance = Math.hypot(edgeX - x, edgeY - y);
        if (distance < shortest) [nearest, shortest] = [{layer, unit, source}, distance];
      }
    }
    return nearest;
  }

  getUnitValues(layer, unit) {
    const {maps} = this.content.layers[layer];
    const pixelCount = maps.shape[1] * maps.shape[2];
    return maps.subarray(unit * pixelCount, (unit + 1) * pixelCount);
  }

  // The maps of units `start` to `end` of a layer, one below the other.
  renderMaps(layer, start, end) {
    const {maps} = this.content.layers[layer];
    const [, rowCount, columnCount] = maps.shape;
    const values = maps.subarray(start * rowCount * columnCount, end * rowCount * columnCount);
    return renderImage(columnCount, rowCount * (end - start), (pixels) => {
      const words = new Uint32Array(pixels.buffer);
      for (let index = 0; index < values.length; index++) words[index] = this.view.colorMap[values[index] + 128];
    });
  }

  getHoveredMap() {
    if (!this.hovered || "source" in this.hovered) return null;
    const {layer, unit} = this.hovered;
    return {
      image: this.renderMaps(layer, unit, unit + 1),
      values: this.getUnitValues(layer, unit),
      caption: this.content.map_caption.replace("{unit}", () => this.content.layers[layer].names[unit]),
    };
  }

  // A crowded layer is staggered over several columns, so that its tiles stay large and never overlap.
  computeLayout(context) {
    const {layers} = this.content;
    const isInspecting = Boolean(this.view.frame.microscope);
    const height = this.height - 46;
    const inputPitch = height / layers[0].names.length;
    context.font = `${clamp(inputPitch - 1.5, 9, 12)}px ${this.view.fontFamily}`;
    const nameWidths = inputPitch < 9 ? [0] : layers[0].names.map((name) => context.measureText(name).width);
    this.nameWidth = Math.min(Math.max(...nameWidths), this.width * 0.4);
    const [left, right] = [Math.max(this.nameWidth + 8, 20), this.width - (isInspecting ? clamp(this.width / 6, 62, 92) : 24)];
    const maxSize = clamp((right - left) / (layers.length * 1.75), 10, 46);
    const shapes = layers.map(({names}, layer) => {
      const pitch = Math.min(height / names.length, maxSize * 1.9);
      const getSize = (columnCount) =>
        Math.min(maxSize, (maxSize * 1.45) / columnCount, (height / (names.length + columnCount - 1)) * columnCount - 3);
      const options = layer && pitch < 19 ? [1, 2, 3] : [1];
      const columnCount = options.reduce((best, count) => (getSize(count) > getSize(best) + 3 ? count : best));
      const size = Math.max(3, Math.floor(getSize(columnCount)));
      return {size, columnCount, pitch: Math.min(pitch, (height - size) / (names.length - 1 || 1))};
    });
    const [firstX, lastX] = [left + shapes[0].size / 2, right - (shapes.at(-1).size * shapes.at(-1).columnCount) / 2];
    this.columns = layers.map((_, layer) => firstX + ((lastX - firstX) * layer) / (layers.length - 1));
    this.tiles = shapes.map(({size, columnCount, pitch}, layer) =>
      layers[layer].names.map((_, unit, {length}) => ({
        x: Math.round(this.columns[layer] + ((unit % columnCount) - (columnCount - 1) / 2) * (size + 3)),
        y: Math.round(3 + height / 2 + (unit - (length - 1) / 2) * pitch),
        size,
        pitch,
      })),
    );
  }

  getEnds(layer, source, unit) {
    const [from, to] = [this.tiles[layer - 1][source], this.tiles[layer][unit]];
    return from && to && [from.x + from.size / 2, from.y, to.x - to.size / 2, to.y];
  }

  draw(context, theme) {
    const {microscope} = this.view.frame;
    this.computeLayout(context);
    this.drawEdges(context, theme, microscope);
    this.drawTiles(context, theme);
    context.font = `11px ${this.view.fontFamily}`;
    this.drawLayerCaptions(context, theme);
    if (microscope) this.drawSampleValues(context, theme, microscope);
    this.drawHoverTooltip();
  }

  drawEdges(context, theme, microscope) {
    const {hovered} = this;
    const stage = microscope?.stage;
    const elapsed = this.view.reducesMotion ? FLOW_DURATION : performance.now() - this.flowStart;
    this.edges = [];
    this.content.layers.forEach(({weights}, layer) => {
      if (!weights) return;
      // During a stage, a width shows what travels along the weight, not the weight itself.
      const flow = stage?.flows[layer - 1];
      const values = flow ?? weights;
      const scale = flow ? stage.flow_scale : this.content.weight_scale;
      const indices = [...values.keys()].sort((a, b) => Math.abs(values[a]) - Math.abs(values[b])).slice(-MAX_EDGES);
      const maxWidth = clamp(22 / Math.sqrt(indices.length), 1.5, 5);
      for (const index of indices) {
        const [source, unit] = [Math.floor(index / weights.shape[1]), index % weights.shape[1]];
        const [ends, strength] = [this.getEnds(layer, source, unit), Math.abs(values[index]) / scale];
        const color = values[index] > 0 ? theme.positive : theme.negative;
        const isHovered = hovered?.layer === layer && hovered.unit === unit && (hovered.source ?? source) === source;
        const leavesHovered = hovered?.layer === layer - 1 && hovered.unit === source && !("source" in hovered);
        const isDimmed = hovered ? !isHovered && !leavesHovered : stage && stage.kind !== "overview" && !flow;
        const opacity = isHovered || leavesHovered ? 1 : (0.3 + 0.6 * strength) * (isDimmed ? 0.25 : 1);
        strokeEdge(context, ends, color, 0.5 + maxWidth * strength + (isHovered ? 0.7 : 0), opacity);
        this.edges.push({layer, source, unit, ends});
        if (!flow || !strength || stage.kind === "update") continue;
        const progress = elapsed < FLOW_DURATION ? (elapsed / (FLOW_DURATION / 2.5)) % 1 : 0.5;
        Object.assign(context, {fillStyle: color, globalAlpha: 1}).beginPath();
        const center = getEdgePoint(ends, stage.kind === "backward" ? 1 - progress : progress);
        context.arc(...center, 1.2 + maxWidth * 0.8 * Math.sqrt(strength), 0, 2 * Math.PI);
        context.fill();
        if (elapsed < FLOW_DURATION) this.view.requestDraw(this);
      }
    });
    const [layer, source, unit] = this.view.frame.highlighted_weight ?? [];
    const ends = source >= 0 && this.getEnds(layer + 1, source, unit);
    if (ends) strokeEdge(context, ends, theme.highlight, 10, 0.22);
    if (ends) strokeEdge(context, ends, theme.highlight, 2.2, 1);
    for (const edge of stage?.kind === "overview" ? this.edges : []) { // the paths from its unit to the next layer
      if (edge.layer === layer + 2 && edge.source === unit) strokeEdge(context, edge.ends, theme.highlight, 1.5, 0.9);
    }
    context.globalAlpha = 1;
  }

  drawTiles(context, theme) {
    const [highlightedLayer, , highlightedUnit] = this.view.frame.highlighted_weight ?? [];
    const isCurve = this.view.frame.data?.kind === "curve";
    context.imageSmoothingEnabled = this.content.has_smooth_maps;
    this.content.layers.forEach((content, layer) => {
      const [unitCount, rowCount, columnCount] = content.maps.shape;
      const image = this.renderMaps(layer, 0, unitCount);
      this.tiles[layer].forEach(({x, y, size}, unit) => {
        const [left, top] = [Math.round(x - size / 2), Math.round(y - size / 2)];
        const outline = new Path2D();
        outline.roundRect(left, top, size, size, size / 7);
        context.save();
        context.clip(outline);
        context.drawImage(image, 0, unit * rowCount, columnCount, rowCount, left, top, size, size);
        if (isCurve) {
          Object.assign(context, {strokeStyle: theme.ink, lineWidth: 1.3}).beginPath();
          this.getUnitValues(layer, unit).forEach((value, index) =>
            context.lineTo(left + (size * index) / (columnCount - 1), y - (value * size) / 310),
          );
          context.stroke();
        }
        context.restore();
        const isHighlighted = layer === highlightedLayer + 1 && unit === highlightedUnit;
        const isHovered = this.hovered?.layer === layer && this.hovered.unit === unit;
        context.strokeStyle = isHighlighted ? theme.highlight : isHovered ? theme.ink : `${theme.muted}88`;
        context.lineWidth = isHighlighted || isHovered ? 2.2 : 1;
        context.stroke(outline);
        if (content.saturated?.[unit]) {
          Object.assign(context, {fillStyle: theme.warning, strokeStyle: theme.paper, lineWidth: 1}).beginPath();
          context.arc(left + size - 1, top + 1, clamp(size / 8, 2, 4), 0, 2 * Math.PI);
          context.fill();
          context.stroke();
        }
        if (!layer && this.nameWidth) {
          const name = this.truncateText(content.names[unit], this.nameWidth + 0.5);
          this.drawText(name, left - 5, y, theme.ink, "right");
        } else if (layer === this.tiles.length - 1 && size >= 10 && !this.view.frame.microscope) {
          this.drawText(content.names[unit], left + size + 5, y, theme.ink, "left");
        } else if (layer && size >= 24 && this.view.frame.microscope) {
          this.drawChip(content.names[unit], left + 1, top + size - 7.5, theme.ink);
        }
      });
    });
  }

  drawLayerCaptions(context, theme) {
    const spacing = this.columns[1] - this.columns[0];
    const barWidth = Math.min(46, spacing - 10);
    const [top, lastLayer] = [this.height - 31, this.columns.length - 1];
    this.content.layers.forEach(({caption, gradient}, layer) => {
      const x = this.columns[layer];
      const maxWidth = Math.min(spacing - 4, 2 * x, layer === lastLayer ? 2 * (this.width - x) : Infinity);
      this.drawText(caption, x, top, theme.muted, "center", maxWidth);
      if (!gradient) return;
      if (layer === 1) this.drawText("‖∇E‖", this.columns[0], top + 19, theme.muted);
      for (const [color, length] of [[theme.grid, 1], [theme.highlight, gradient.level]]) {
        Object.assign(context, {fillStyle: color}).beginPath();
        context.roundRect(x - barWidth / 2, top + 10, barWidth * length, 4, 2);
        context.fill();
      }
      this.drawText(gradient.text, x, top + 24, theme.ink, "center", maxWidth);
    });
  }

  drawChip(text, x, y, color) {
    const {context} = this;
    const width = context.measureText(text).width + 6;
    const left = clamp(x, 0, this.width - width);
    Object.assign(context, {fillStyle: this.view.theme.paper, globalAlpha: 0.88}).beginPath();
    context.roundRect(left, y - 6.5, width, 13, 4);
    context.fill();
    context.globalAlpha = 1;
    this.drawText(text, left + 3, y + 0.5, color, "left");
  }

  drawSampleValues(context, theme, {stage, weight}) {
    const hasRoom = this.columns[1] - this.columns[0] > 95;
    this.tiles.forEach((tiles, layer) => {
      const isActive = stage.kind === "overview" ? layer === weight[0] + 1 : layer === stage.layer;
      if (!hasRoom && !isActive) return;
      tiles.forEach(({x, y, size, pitch}, unit) => {
        const selectedUnit = layer === weight[0] + 1 ? weight[2] : layer === weight[0] ? weight[1] : 0;
        if (pitch < 14 && unit !== selectedUnit) return;
        const chips = [[stage.outputs[layer]?.[unit], theme.ink], [stage.gradient_terms[layer]?.[unit], theme.highlight]];
        if (layer === this.tiles.length - 1) chips.push([stage.targets?.[unit], theme.muted]);
        const visible = chips.filter(([text]) => text).slice(-Math.max(1, Math.floor(pitch / 13.5)));
        visible.forEach(([text, color], row) =>
          this.drawChip(text, x + size / 2 + 3, y + 13.5 * (row - (visible.length - 1) / 2), color),
        );
      });
    });
  }

  drawHoverTooltip() {
    if (!this.hovered) return this.showTooltip("");
    const {layer, unit, source} = this.hovered;
    const {names, notes, weights} = this.content.layers[layer];
    if (source === undefined) {
      const {x, y, size} = this.tiles[layer][unit];
      return this.showTooltip([names[unit], notes?.[unit]].filter(Boolean).join(" · "), x, y - size / 2);
    }
    const value = formatWeight(weights[source * weights.shape[1] + unit]);
    const text = `${this.content.layers[layer - 1].names[source]} → ${names[unit]}: ${value}`;
    this.showTooltip(text, ...getEdgePoint(this.getEnds(layer, source, unit), 0.5));
  }
}
