// The microscope's controls, stages and chain-rule table. chain.py escapes the HTML that it sends.

class MicroscopePanel {
  constructor(view) {
    const {labels, send} = view;
    this.element = createElement("section", "bplab-microscope", view.drawer, {ariaLabel: labels.microscope});
    const stepper = createElement("div", "bplab-stepper", this.element);
    const moveStage = (offset) => send({type: "move_stage", offset});
    this.previous = createButton(stepper, "previous", "", () => moveStage(-1), labels.previous_stage);
    this.next = createButton(stepper, "next", "", () => moveStage(1));
    this.next.classList.add("bplab-primary");
    this.stages = createElement("span", "bplab-stages", stepper);
    this.caption = createElement("div", "bplab-caption", this.element, {ariaLive: "polite"});

    const form = createElement("div", "bplab-form", this.element);
    const createRow = (label) => {
      createElement("span", "", form, {textContent: label});
      return createElement("span", "", form);
    };
    const createValueRow = (label, type, hasSlider) => {
      const row = createRow(label);
      const onChange = (value) => send({type, value});
      return {setSlider: hasSlider && createSlider(row, label, onChange), setText: createTextBox(row, label, onChange)};
    };
    this.sample = createValueRow(labels.sample, "set_sample_number", true);
    this.menus = ["layer", "source", "unit"].map((name) => {
      const onchange = () => {
        const [layer, source, unit] = this.menus.map((menu) => Number(menu.value));
        send({type: "select_weight", layer, source, unit});
      };
      return createElement("select", "bplab-input", createRow(labels[name]), {ariaLabel: labels[name], onchange});
    });
    this.value = createValueRow(labels.value, "set_weight", true);
    this.rate = createValueRow(labels.rate, "set_rate", false);
    this.table = createElement("div", "bplab-table", this.element);
    this.view = view;
  }

  update(content) {
    this.element.hidden = !content;
    if (!content) return;
    const {labels, send} = this.view;
    const isLast = content.stage_index === content.stages.length - 1;
    setButtonContent(this.next, "next", isLast ? labels.keep_step : labels.next_stage);
    this.previous.disabled = !content.stage_index;
    syncChildren(this.stages, content.stages, ([label, formula], index) => {
      const button = createButton(this.stages, "", label, () => send({type: "select_stage", index}));
      if (formula) createElement("small", "", button, {textContent: formula});
    });
    [...this.stages.children].forEach((button, index) => (button.ariaPressed = index === content.stage_index));
    syncChildren(this.caption, [content.stage.caption], (html) => (this.caption.innerHTML = html));
    syncChildren(this.table, [content.table], (html) => (this.table.innerHTML = html));
    this.menus.forEach((menu, index) => {
      syncChildren(menu, content.menus[index], ([value, text]) => menu.add(new Option(text, value)));
      menu.value = content.weight[index];
    });
    this.sample.setSlider([1, content.sample_count, 1], content.sample_index + 1);
    this.sample.setText(content.sample_text);
    this.value.setSlider(content.value_range, content.value);
    this.value.setText(content.value_text);
    this.rate.setText(content.rate_text);
  }
}
