// The anywidget entry point: the view, with the toolbar and drawers that need a kernel.

class LiveView extends View {
  constructor(parent, labels, send) {
    super(parent, labels, send);
    const {toolbar} = this;
    const timeline = createElement("span", "bplab-timeline", toolbar);
    this.play = createButton(timeline, "play", labels.play, () => send({type: "toggle_playback"}));
    this.play.classList.add("bplab-primary");
    createElement("span", "", timeline, {textContent: labels.epoch});
    const setEpoch = (value) => send({type: "set_epoch", value});
    this.setEpochSlider = createSlider(timeline, labels.epoch, setEpoch);
    this.setEpochText = createTextBox(timeline, labels.epoch, setEpoch);
    const buttons = createElement("span", "", toolbar);
    this.pin = createButton(buttons, "pin", labels.pin, () => send({type: "toggle_pin"}));
    this.drawerButtons = ["microscope", "settings", "code"].map((name) => [
      name,
      createButton(buttons, name, labels[name], () => send({type: "toggle_drawer", name})),
    ]);
    this.microscopePanel = new MicroscopePanel(this);
    this.code = createElement("pre", "bplab-code", this.drawer, {tabIndex: 0});
  }

  update(frame) {
    super.update(frame);
    const {timeline} = frame;
    this.toolbar.hidden = !timeline;
    if (timeline) {
      const action = timeline.playing ? "pause" : "play";
      setButtonContent(this.play, action, this.labels[action]);
      this.setEpochSlider([0, timeline.epoch_count, 1], timeline.epoch, timeline.playing);
      this.setEpochText(timeline.text);
      this.pin.ariaPressed = timeline.pinned;
      for (const [name, button] of this.drawerButtons) button.ariaPressed = name === frame.drawer;
    }
    this.microscopePanel.update(frame.microscope);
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
    view.dispose();
  };
}

export default {render};
