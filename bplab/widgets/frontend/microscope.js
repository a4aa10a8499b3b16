// The microscope's controls, stages and chain-rule table. chain_rule.py escapes the HTML that it sends.

class MicroscopeView {
  /** @param {FrameView} view */
  constructor(view) {
    const {labels, send} = (this.view = view);
    this.element = createElement("section", "bplab-microscope", view.element, {ariaLabel: labels.microscope});
    const stepper = createElement("div", "bplab-stepper", this.element);
    const moveStage = (offset) => send({type: "move_stage", offset});
    this.previous = createButton(stepper, "previous", "", () => moveStage(-1), labels.previous_stage);
    this.next = createButton(stepper, "next", "", () => moveStage(1));
    this.next.classList.add("bplab-primary");
    this.stages = createElement("span", "bplab-stages", stepper);
    this.caption = createElement("div", "bplab-caption", this.element, {ariaLive: "polite"});

    const form = createElement("div", "bplab-form", this.element);
    const createRow = (name) => {
      createElement("span", "", form, {textContent: labels[name]});
      return createElement("span", "", form);
    };
    const addField = (type) =>
      createNumberField(createRow(type), labels[type], (value) => send({type, value}));
    const onchange = () => {
      const [layer, source, unit] = this.menus.map((menu) => menu.selectedIndex);
      const isThreshold = source === this.menus[1].length - 1;
      send({type: "select_weight", layer, source: isThreshold ? null : source, unit});
    };
    this.fields = [addField("set_sample_number")];
    this.menus = ["layer", "source", "unit"].map((name) =>
      createElement("select", "bplab-input", createRow(name), {ariaLabel: labels[name], onchange}),
    );
    this.fields.push(addField("set_weight"), addField("set_rate"));
    this.table = createElement("div", "bplab-table", this.element);
  }

  /** @param {Frame} frame */
  update({microscope: content, highlighted_weight: weight}) {
    this.element.hidden = !content;
    if (!content) return;
    const {labels, send} = this.view;
    const [stageIndex, kind] = content.stage;
    setButtonContent(this.next, "next", kind === "update" ? labels.keep_step : labels.next_stage);
    this.previous.disabled = !stageIndex;
    syncChildren(this.stages, content.stages, ([title, formula], index) => {
      const button = createButton(this.stages, "", title, () => send({type: "select_stage", index}));
      if (formula) createElement("small", "", button, {textContent: formula});
    });
    [...this.stages.children].forEach((button, index) => (button.ariaPressed = String(index === stageIndex)));
    syncChildren(this.caption, [content.caption], (html) => (this.caption.innerHTML = html));
    syncChildren(this.table, [content.table], (html) => (this.table.innerHTML = html));
    this.menus.forEach((menu, index) => {
      syncChildren(menu, content.menus[index], (text) => menu.add(new Option(text)));
      menu.selectedIndex = weight[index] ?? menu.length - 1;
    });
    content.fields.forEach(([text, range], index) => this.fields[index](text, range));
  }
}
