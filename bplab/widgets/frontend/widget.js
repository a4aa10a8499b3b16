// The anywidget entry point: the view, with the toolbar and drawers that need a kernel.

class LiveView extends FrameView {
  constructor(parent, labels, send) {
    super(parent, labels, send);
    const timeline = createElement("span", "bplab-timeline", this.toolbar);
    this.play = createButton(timeline, "play", labels.play, () => send({type: "toggle_playback"}));
    this.play.classList.add("bplab-primary");
    timeline.append(labels.epoch);
    this.showEpoch = createNumberField(timeline, labels.epoch, (value) => send({type: "set_epoch", value}));
    const buttons = createElement("span", "", this.toolbar);
    this.toggles = ["pin", "microscope", "settings", "code"].map((name) => {
      const event = name === "pin" ? {type: "toggle_pin"} : {type: "toggle_drawer", name};
      const button = createButton(buttons, name, labels[name], () => send(event));
      return Object.assign(button, {name});
    });
    this.microscopeView = new MicroscopeView(this);
    this.code = createElement("pre", "bplab-code", this.element, {tabIndex: 0});
  }

  /** @param {Frame} frame */
  update(frame) {
    super.update(frame);
    this.toolbar.hidden = !frame.timeline;
    if (frame.timeline) {
      const [epoch, lastEpoch] = frame.timeline;
      const action = frame.active_buttons.includes("play") ? "pause" : "play";
      setButtonContent(this.play, action, this.labels[action]);
      this.showEpoch(epoch.toLocaleString("en"), [epoch, 0, lastEpoch, 1], action === "pause");
      for (const button of this.toggles) button.ariaPressed = `${frame.active_buttons.includes(button.name)}`;
    }
    this.microscopeView.update(frame);
    this.code.hidden = !frame.code;
    setText(this.code, frame.code ?? "");
  }
}

async function render({model, el}) {
  const channel = await model.widget_manager.get_model(model.get("channel_id"));
  const view = new LiveView(el, model.get("labels"), (event) => channel.send(event, {}));
  const showPacket = () => {
    const {buffer, byteOffset, byteLength} = channel.get("packet");
    view.setFrame(decodePacket(new Uint8Array(buffer, byteOffset, byteLength)));
  };
  channel.on("change:packet", showPacket);
  showPacket();
  return () => {
    channel.off("change:packet", showPacket);
    clearInterval(view.themeTimer);
  };
}

export default {render};
