// The panels and the status line. It draws the frames that Python computes, and reports events through `send`.

const THEME_POLL_INTERVAL = 500; // milliseconds; no event reports a theme change in every frontend
const ROLES = "ink muted grid paper neutral positive negative gradient training test pinned student";

// 256 RGBA words, from the negative color through the neutral one to the positive.
function createColorMap({negative, neutral, positive}) {
  const gradient = scratchContext.createLinearGradient(-22, 0, 278, 0);
  [negative, neutral, positive].forEach((color, index) => gradient.addColorStop(index / 2, color));
  Object.assign(scratchContext.canvas, {width: 256, height: 1});
  Object.assign(scratchContext, {fillStyle: gradient}).fillRect(0, 0, 256, 1);
  return new Uint32Array(scratchContext.getImageData(0, 0, 256, 1).data.buffer);
}

class FrameView {
  /** @type {Frame} */
  frame;
  dirtyViews = new Set();
  reducesMotion = matchMedia("(prefers-reduced-motion: reduce)").matches;

  constructor(parent, labels, send = undefined) {
    this.labels = labels;
    this.isLive = Boolean(send);
    this.send = send ?? (() => {});
    this.element = createElement("div", "bplab-view", parent);
    this.element.dataset.lmSuppressShortcuts = "true"; // keys go to the view, not to JupyterLab's commands
    this.panels = createElement("div", "bplab-panels", this.element);
    this.samplesView = new SamplesView(this);
    this.networkView = new NetworkView(this);
    this.errorView = new ErrorView(this);
    this.toolbar = createElement("div", "bplab-toolbar", this.element, {hidden: true});
    this.status = createElement("div", "bplab-status", this.element, {role: "status"});
    this.themeTimer = setInterval(() => this.updateTheme(), THEME_POLL_INTERVAL);
  }

  // The page's text color tells which theme it has. view.css has each theme's colors.
  updateTheme() {
    const style = getComputedStyle(this.element);
    if (!style.color) return; // not in the document yet
    this.element.dataset.theme = Number(style.color.match(/[\d.]+/g)[1]) > 140 ? "dark" : "light";
    const colors = ROLES.split(" ").map((role) => [role, style.getPropertyValue(`--bplab-${role}`).trim()]);
    const theme = {...Object.fromEntries(colors), font: style.fontFamily};
    if (!theme.ink || JSON.stringify(theme) === JSON.stringify(this.theme)) return;
    this.theme = theme;
    this.colorMap = createColorMap(theme);
    this.requestDraw();
  }

  // The first frame since a repaint is drawn at once, while the browser waits for the next repaint.
  // Of any further ones, only the newest is drawn.
  setFrame(frame) {
    const isFirst = !this.animationId;
    this.newestFrame = frame;
    this.requestDraw();
    if (isFirst) this.drawDirtyViews();
  }

  requestDraw(view = undefined) {
    const views = view ? [view] : [this.samplesView, this.networkView, this.errorView];
    for (const dirty of views) this.dirtyViews.add(dirty);
    this.animationId ??= requestAnimationFrame(() => {
      if (!this.theme) this.updateTheme();
      this.animationId = null;
      this.drawDirtyViews();
      if (this.paintedFrame === this.frame) return;
      this.paintedFrame = this.frame;
      this.element.dispatchEvent(new CustomEvent("bplab-frame", {bubbles: true}));
    });
  }

  drawDirtyViews() {
    if (this.frame !== this.newestFrame) this.update(this.newestFrame);
    const views = this.theme ? [...this.dirtyViews] : [];
    this.dirtyViews.clear();
    for (const view of views) if (view.clear()) view.draw(view.context, this.theme);
  }

  /** @param {Frame} frame */
  update(frame) {
    this.frame = frame;
    this.panels.hidden = !frame.network;
    if (frame.network) {
      const {layers} = frame.network;
      const inputCount = layers[0].names.length;
      const isWide = layers.length > 4 || inputCount > 12;
      this.panels.dataset.layout = frame.microscope ? "microscope" : isWide ? "wide" : "standard";
      this.panels.style.setProperty("--input-count", String(inputCount <= 40 ? inputCount : 0));
      this.samplesView.update(frame.data);
      this.networkView.update(frame.network);
      this.errorView.update(frame.microscope ? null : frame.error); // the sample's values need its room
    }
    this.panels.classList.toggle("bplab-stale", Boolean(frame.is_stale));
    syncChildren(this.status, frame.messages, ([level, text, action]) => {
      const message = createElement("div", `bplab-note bplab-${level}`, this.status);
      if (level === "alert") message.role = "alert";
      createElement("span", "", message, {textContent: text});
      if (action) createButton(message, "", this.labels[action], () => this.send({type: action}));
    });
  }
}
