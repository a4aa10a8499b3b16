// The network: a heat map for each unit, a curve for each weight, and each layer's gradient norm.
// With the microscope open, one sample's values appear beside the units and flow along the weights.

const MAX_EDGES = 180; // for each layer; of more weights, the largest are drawn
const FLOW_DURATION = 2400; // milliseconds
const SATURATED_FRACTION = 0.9; // of the samples, from which a hidden unit is marked

function getEdgePoint(ends, t) {
  const [x0, y0, x1, y1] = ends;
  const [s, middle] = [1 - t, (x0 + x1) / 2];
  return [s ** 3 * x0 + 3 * s * t * middle + t ** 3 * x1, y0 + (y1 - y0) * t * t * (3 - 2 * t)];
}

function strokeEdge(context, ends, color, lineWidth, globalAlpha) {
  const [x0, y0, x1, y1] = ends;
  Object.assign(context, {strokeStyle: color, lineWidth, globalAlpha}).beginPath();
  context.moveTo(x0, y0);
  context.bezierCurveTo((x0 + x1) / 2, y0, (x0 + x1) / 2, y1, x1, y1);
  context.stroke();
}

/** @extends {CanvasView<NetworkPanel>} */
class NetworkView extends CanvasView {
  hovered = null; // {layer, unit}, or with `source` the weight into that unit; layer 0 is the inputs
  tiles = [];
  edges = [];

  constructor(view) {
    super(view, "network");
    this.canvas.onpointermove = (event) => this.setHovered(this.findTarget(event));
    this.canvas.onpointerleave = (event) => event.pointerType === "touch" || this.setHovered(null);
    this.canvas.onblur = () => this.setHovered(null);
    this.canvas.onclick = (event) => {
      this.setHovered(this.findTarget(event));
      this.selectHovered();
    };
    const moveByKey = (dx, dy) => {
      if (!this.hovered) return this.setHovered({layer: 1, unit: 0});
      const layer = clamp(this.hovered.layer + dx, 0, this.tiles.length - 1);
      this.setHovered({layer, unit: clamp(this.hovered.unit + dy, 0, this.tiles[layer].length - 1)});
    };
    this.listenToKeys(moveByKey, () => this.selectHovered());
  }

  /** @param {NetworkPanel} content */
  update(content) {
    super.update(content);
    const {layer, unit, source = 0} = this.hovered ?? {};
    const {layers} = content;
    if (!layers[layer]?.names[unit] || (layer && !layers[layer - 1].names[source])) this.hovered = null;
    const stageIndex = this.view.frame.microscope?.stage[0];
    if (stageIndex !== this.stageIndex) this.flowStart = performance.now();
    this.stageIndex = stageIndex;
  }

  setHovered(target) {
    if (JSON.stringify(target) === JSON.stringify(this.hovered)) return;
    this.hovered = target;
    this.canvas.style.cursor = target?.layer && this.view.isLive ? "pointer" : "";
    this.view.requestDraw();
  }

  selectHovered() {
    const {layer, unit, source = null} = this.hovered ?? {};
    if (layer) this.view.send({type: "select_weight", layer: layer - 1, source, unit});
  }

  findTarget({offsetX: x, offsetY: y}) {
    const isUnder = (tile) => Math.max(Math.abs(tile.x - x), Math.abs(tile.y - y)) <= tile.size / 2 + 1;
    const layer = this.tiles.findIndex((tiles) => tiles.some(isUnder));
    if (layer >= 0) return {layer, unit: this.tiles[layer].findIndex(isUnder)};
    let nearest = {target: null, distance: 7};
    for (const {ends, ...target} of this.edges.filter(({ends}) => x > ends[0] && x < ends[2])) {
      for (let t = 0; t <= 1; t += 0.01) {
        const [edgeX, edgeY] = getEdgePoint(ends, t);
        const distance = Math.hypot(edgeX - x, edgeY - y);
        if (distance < nearest.distance) nearest = {target, distance};
      }
    }
    return nearest.target;
  }

  // The values of units `start` to `end` of a layer, and an image of their maps, one below the other.
  getMaps(layer, start, end) {
    const {maps} = this.content.layers[layer];
    const [, rowCount, columnCount] = maps.shape;
    const values = maps.subarray(start * rowCount * columnCount, end * rowCount * columnCount);
    const pixels = new Uint32Array(values).map((value) => this.view.colorMap[(value + 128) & 255]);
    return {values, image: renderImage(pixels, columnCount)};
  }

  getHoveredMap() {
    if (!this.hovered || "source" in this.hovered) return null;
    const {layer, unit} = this.hovered;
    const template = this.view.labels[this.view.frame.data.kind];
    const caption = template.replace("{unit}", () => this.content.layers[layer].names[unit]);
    return {...this.getMaps(layer, unit, unit + 1), caption};
  }

  // A crowded layer is staggered over several columns, so that its tiles stay large and never overlap.
  computeLayout(context, theme) {
    const {layers} = this.content;
    const height = this.height - 46;
    const inputPitch = height / layers[0].names.length;
    context.font = `${clamp(inputPitch - 1.5, 9, 12)}px ${theme.font}`;
    const nameWidths = inputPitch < 9 ? [0] : layers[0].names.map((name) => context.measureText(name).width);
    this.nameWidth = Math.min(Math.max(...nameWidths), this.width * 0.4);
    const left = Math.max(this.nameWidth + 8, 20);
    const right = this.width - (this.view.frame.microscope ? clamp(this.width / 6, 62, 92) : 24);
    const maxSize = clamp((right - left) / (layers.length * 1.75), 10, 46);
    this.spacing = (right - left - maxSize) / (layers.length - 1);
    this.columns = layers.map((_, layer) => left + maxSize / 2 + this.spacing * layer);
    this.tiles = layers.map(({names}, layer) => {
      const count = names.length;
      const getSize = (n) => Math.min(maxSize, (maxSize * 1.45) / n, (height * n) / (count + n - 1) - 3);
      const options = layer && height / count < 19 ? [1, 2, 3] : [1];
      const columnCount = options.reduce((best, n) => (getSize(n) > getSize(best) + 3 ? n : best));
      const size = Math.max(3, Math.floor(getSize(columnCount)));
      const pitch = Math.min(height / count, maxSize * 1.9, (height - size) / (count - 1));
      return names.map((_, unit) => {
        const x = this.columns[layer] + ((unit % columnCount) - (columnCount - 1) / 2) * (size + 3);
        const y = 3 + height / 2 + (unit - (count - 1) / 2) * pitch;
        return {x: Math.round(x), y: Math.round(y), size, pitch};
      });
    });
  }

  getEnds(layer, source, unit) {
    const [from, to] = [this.tiles[layer - 1]?.[source], this.tiles[layer]?.[unit]];
    return from && to && [from.x + from.size / 2, from.y, to.x - to.size / 2, to.y];
  }

  draw(context, theme) {
    this.computeLayout(context, theme);
    this.drawEdges(context, theme);
    this.drawHighlight(context, theme);
    this.content.layers.forEach((_, layer) => this.drawTiles(context, theme, layer));
    context.font = `11px ${theme.font}`;
    this.drawLayerCaptions(context, theme);
    if (this.view.frame.microscope) this.drawSampleValues(theme);
    this.drawHoverTooltip();
  }

  drawEdges(context, theme) {
    const {hovered, content} = this;
    const [stageIndex, kind, stageLayer] = this.view.frame.microscope?.stage ?? [];
    const flowLayer = {forward: stageLayer, backward: stageLayer + 1}[kind];
    const elapsed = this.view.reducesMotion ? FLOW_DURATION : performance.now() - this.flowStart;
    const progress = elapsed < FLOW_DURATION ? ((2.5 * elapsed) / FLOW_DURATION) % 1 : 0.5;
    const scale = Math.max(3, ...content.layers.map(({weights = []}) => Math.max(...weights.map(Math.abs))));
    if (flowLayer && elapsed < FLOW_DURATION) this.view.requestDraw(this);
    this.edges = [];
    content.layers.forEach(({weights}, layer) => {
      const bySize = [...(weights?.keys() ?? [])].sort((a, b) => Math.abs(weights[a]) - Math.abs(weights[b]));
      const maxWidth = clamp(22 / Math.sqrt(bySize.length), 1.5, 5);
      for (const index of bySize.slice(-MAX_EDGES)) {
        const [source, unit] = [Math.floor(index / weights.shape[1]), index % weights.shape[1]];
        const ends = this.getEnds(layer, source, unit);
        const strength = Math.abs(weights[index]) / scale;
        const color = weights[index] > 0 ? theme.positive : theme.negative;
        const enters = hovered?.layer === layer && hovered.unit === unit;
        const leaves = hovered?.layer === layer - 1 && hovered.unit === source && !("source" in hovered);
        const isHovered = leaves || (enters && (hovered.source ?? source) === source);
        const isDimmed = hovered || (stageIndex && kind !== "update" && layer !== flowLayer);
        const opacity = isHovered ? 1 : (0.3 + 0.6 * strength) * (isDimmed ? 0.25 : 1);
        strokeEdge(context, ends, color, 0.5 + maxWidth * strength + (isHovered ? 0.7 : 0), opacity);
        this.edges.push({layer, source, unit, ends});
        if (layer !== flowLayer) continue;
        const center = getEdgePoint(ends, kind === "backward" ? 1 - progress : progress);
        context.globalAlpha = 1;
        this.drawCircle(center, maxWidth / 2, color, 1, color);
      }
    });
  }

  // The chosen weight and, in the microscope's overview, the paths from its unit to the next layer.
  drawHighlight(context, theme) {
    const [layer, source, unit] = this.view.frame.highlighted_weight ?? [];
    const ends = this.getEnds(layer + 1, source, unit);
    if (ends) strokeEdge(context, ends, theme.ink, 10, 0.15);
    if (ends) strokeEdge(context, ends, theme.ink, 2.2, 1);
    for (const edge of this.stageIndex === 0 ? this.edges : []) {
      if (edge.layer === layer + 2 && edge.source === unit) strokeEdge(context, edge.ends, theme.ink, 1.2, 1);
    }
    context.globalAlpha = 1;
  }

  drawTiles(context, theme, layer) {
    const {highlighted_weight: highlighted, data, microscope} = this.view.frame;
    const {maps, names, saturation} = this.content.layers[layer];
    const [unitCount, rowCount, columnCount] = maps.shape;
    const {image, values} = this.getMaps(layer, 0, unitCount);
    const isOutput = layer === this.tiles.length - 1;
    context.imageSmoothingEnabled = data?.kind !== "rows";
    this.tiles[layer].forEach(({x, y, size}, unit) => {
      const [left, top] = [x, y].map((center) => Math.round(center - size / 2));
      context.drawImage(image, 0, unit * rowCount, columnCount, rowCount, left, top, size, size);
      if (data?.kind === "curve") {
        const getPoint = (value, index) => [left + (size * index) / columnCount, y - (value * size) / 310];
        const curve = values.subarray(unit * columnCount, (unit + 1) * columnCount);
        this.drawPolyline(Array.from(curve, getPoint), theme.ink, 1.3);
      }
      const isHighlighted = layer === highlighted?.[0] + 1 && unit === highlighted[2];
      const isMarked = isHighlighted || (this.hovered?.layer === layer && this.hovered.unit === unit);
      context.strokeStyle = isMarked ? theme.ink : `${theme.muted}88`;
      context.lineWidth = isMarked ? 2.2 : 1;
      context.strokeRect(left, top, size, size);
      if (!isOutput && saturation?.[unit] >= SATURATED_FRACTION) {
        this.drawCircle([left + size - 1, top + 1], clamp(size / 8, 2, 4), theme.paper, 1, theme.ink);
      }
      if (!layer) this.drawText(names[unit], left - 5, y, theme.ink, "right", this.nameWidth);
      else if (microscope && size >= 24) this.drawChip(names[unit], left + 1, top + size - 7.5, theme.ink);
      else if (!microscope && isOutput) this.drawText(names[unit], left + size + 5, y, theme.ink, "left");
    });
  }

  drawLayerCaptions(context, theme) {
    const barWidth = Math.min(46, this.spacing - 10);
    const top = this.height - 31;
    this.drawText("‖∇E‖", this.columns[0], top + 19, theme.gradient);
    this.content.layers.forEach(({caption, gradient}, layer) => {
      const x = this.columns[layer];
      const maxWidth = Math.min(this.spacing - 4, 2 * x, 2 * (this.width - x));
      this.drawText(caption, x, top, theme.muted, "center", maxWidth);
      if (!gradient) return;
      context.fillStyle = theme.grid;
      context.fillRect(x - barWidth / 2, top + 10, barWidth, 4);
      context.fillStyle = theme.gradient;
      context.fillRect(x - barWidth / 2, top + 10, barWidth * gradient[1], 4);
      this.drawText(gradient[0], x, top + 24, theme.ink, "center", maxWidth);
    });
  }

  drawChip(text, x, y, color) {
    const width = this.context.measureText(text).width + 6;
    const left = clamp(x, 0, this.width - width);
    this.context.fillStyle = `${this.view.theme.paper}e0`;
    this.context.fillRect(left, y - 6.5, width, 13);
    this.drawText(text, left + 3, y + 0.5, color, "left");
  }

  drawSampleValues(theme) {
    const {microscope, highlighted_weight: weight} = this.view.frame;
    this.tiles.forEach((tiles, layer) => {
      if (this.spacing < 95 && layer !== microscope.stage[2]) return;
      const selectedUnit = {[weight[0]]: weight[1], [weight[0] + 1]: weight[2]}[layer] ?? 0;
      tiles.forEach(({x, y, size, pitch}, unit) => {
        if (pitch < 14 && unit !== selectedUnit) return;
        const chips = microscope.unit_values[layer][unit].slice(-Math.max(1, Math.floor(pitch / 13.5)));
        chips.forEach(([text, role], row) =>
          this.drawChip(text, x + size / 2 + 3, y + 13.5 * (row - (chips.length - 1) / 2), theme[role]),
        );
      });
    });
  }

  drawHoverTooltip() {
    if (!this.hovered) return this.showTooltip("");
    const {layer, unit, source} = this.hovered;
    const {names, saturation, weights} = this.content.layers[layer];
    if (source === undefined) {
      const {x, y, size} = this.tiles[layer][unit];
      const note = this.view.labels.saturation.replace("{percent}", Math.round(100 * saturation?.[unit]));
      return this.showTooltip(saturation ? `${names[unit]} · ${note}` : names[unit], x, y - size / 2);
    }
    const value = String(+weights[source * weights.shape[1] + unit].toPrecision(3)).replace("-", "−");
    const [x, y] = getEdgePoint(this.getEnds(layer, source, unit), 0.5);
    this.showTooltip(`${this.content.layers[layer - 1].names[source]} → ${names[unit]}: ${value}`, x, y);
  }
}
