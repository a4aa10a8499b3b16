// The panels and the status line. It draws the frames that Python computes, and reports events through `send`.

const THEME_POLL_INTERVAL = 500; // milliseconds; no event reports a theme change in every frontend

// 256 RGBA words, from the negative color through the neutral one to the positive.
function createColorMap(theme) {
  const [negative, neutral, positive] = [theme.negative, theme.neutral, theme.positive].map(parseColor);
  const bytes = new Uint8ClampedArray(1024).fill(255);
  for (let index = 0; index < 256; index++) {
    const [end, strength] = [index < 128 ? negative : positive, Math.abs(index - 128) / 150];
    neutral.forEach((start, channel) => (bytes[4 * index + channel] = start + (end[channel] - start) * strength));
  }
  return new Uint32Array(bytes.buffer);
}

class View {
  constructor(parent, labels, send) {
    Object.assign(this, {labels, isLive: Boolean(send), send: send ?? (() => {}), dirtyPanels: new Set()});
    this.reducesMotion = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.element = createElement("div", "bplab-view", parent);
    this.element.dataset.lmSuppressShortcuts = true; // keys go to the view, not to JupyterLab's commands
    this.panels = createElement("div", "bplab-panels", this.element);
    this.dataPanel = new DataPanel(this);
    this.networkPanel = new NetworkPanel(this);
    this.errorPanel = new ErrorPanel(this);
    this.allPanels = [this.dataPanel, this.networkPanel, this.errorPanel];
    this.toolbar = createElement("div", "bplab-toolbar", this.element, {hidden: true});
    this.status = createElement("div", "bplab-status", this.element, {role: "status"});
    this.drawer = createElement("div", "", this.element);
    this.themeTimer = setInterval(() => this.updateTheme(), THEME_POLL_INTERVAL);
  }

  dispose() {
    clearInterval(this.themeTimer);
    for (const panel of this.allPanels) panel.observer.disconnect();
  }

  updateTheme() {
    const {color, fontFamily} = getComputedStyle(this.element);
    if (!color) return; // not in the document yet
    const isTextLight = Number(color.match(/[\d.]+/g)[1]) > 140;
    const theme = isTextLight ? THEMES.dark : THEMES.light;
    if (theme === this.theme && fontFamily === this.fontFamily) return;
    Object.assign(this, {theme, fontFamily, colorMap: createColorMap(theme)});
    for (const [name, value] of Object.entries(theme)) this.element.style.setProperty(`--bplab-${name}`, value);
    this.element.style.colorScheme = this.element.dataset.theme = isTextLight ? "dark" : "light";
    this.requestDraw();
  }

  // The first frame since a repaint is drawn at once, while the browser waits for the next repaint.
  // Of any further ones, only the newest is drawn.
  setFrame(frame) {
    const isFirst = !this.animationId;
    this.newestFrame = frame;
    this.requestDraw();
    if (isFirst) this.drawDirtyPanels();
  }

  requestDraw(panel) {
    for (const dirty of panel ? [panel] : this.allPanels) this.dirtyPanels.add(dirty);
    this.animationId ??= requestAnimationFrame(() => {
      if (!this.theme) this.updateTheme();
      this.animationId = null;
      this.drawDirtyPanels();
      if (this.paintedFrame === this.frame) return;
      this.paintedFrame = this.frame;
      this.element.dispatchEvent(new CustomEvent("bplab-frame", {bubbles: true, detail: this.frame}));
    });
  }

  drawDirtyPanels() {
    if (this.frame !== this.newestFrame) this.update(this.newestFrame);
    const panels = this.dirtyPanels;
    this.dirtyPanels = new Set();
    if (this.theme) for (const panel of panels) panel.redraw();
  }

  update(frame) {
    this.frame = frame;
    this.panels.hidden = !frame.network;
    if (frame.network) {
      const {layers} = frame.network;
      this.panels.dataset.layout = frame.microscope ? "microscope" : layers.length > 4 ? "deep" : "shallow";
      this.panels.toggleAttribute("data-many-inputs", layers[0].names.length > 12);
      this.panels.style.setProperty("--input-count", layers[0].names.length <= 40 ? layers[0].names.length : 0);
      this.dataPanel.update(frame.data);
      this.networkPanel.update(frame.network);
      this.errorPanel.update(frame.microscope ? null : frame.error); // the sample's values need its room
    }
    this.panels.classList.toggle("bplab-stale", Boolean(frame.stale));
    syncChildren(this.status, frame.messages, ({level, text, action}) => {
      const message = createElement("div", `bplab-note bplab-${level}`, this.status);
      if (level === "alert") message.role = "alert";
      createElement("span", "", message, {textContent: text});
      if (action) createButton(message, "", action.label, () => this.send({type: action.type}));
    });
  }
}
