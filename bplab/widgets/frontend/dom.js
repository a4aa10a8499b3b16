// DOM helpers, and the decoder of the packets that packets.py encodes.
// packets.py concatenates these files into one script, so they share a scope and import nothing.

function createElement(tag, className, parent, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  if (className) element.className = className;
  parent?.append(element);
  return element;
}

const ICON_PATHS = {
  play: "M5 3l8 5-8 5z",
  pause: "M5.5 3v10M10.5 3v10",
  pin: "M6 2h4l.5 5 2 2.5h-9l2-2.5zM8 9.5V14",
  microscope: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.3 10.3L14 14",
  settings: "M2 4.5h12M2 11.5h12M6 2.5v4M10.5 9.5v4",
  code: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
  select: "M4 2.5v10l3-2.7 1.8 4 1.6-.8-1.8-3.8h3.9z",
  erase: "M2.5 10l7-7 4 4-6 6h-2zM6 6.5l4 4",
  clear: "M3 4.5h10M6 4.5v-2h4v2M4.5 4.5l.5 9h6l.5-9",
  undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H6",
  previous: "M10 3L5 8l5 5",
  next: "M6 3l5 5-5 5",
};

function setButtonContent(button, icon, text) {
  if (button.dataset.content === icon + text) return;
  button.dataset.content = icon + text;
  button.innerHTML = icon && `<svg viewBox="0 0 16 16" aria-hidden="true"><path d="${ICON_PATHS[icon]}"/></svg>`;
  if (text) createElement("span", "", button, {textContent: text});
}

function createButton(parent, icon, text, onclick, title) {
  const button = createElement("button", "bplab-button", parent, {type: "button", onclick});
  setButtonContent(button, icon, text);
  if (title) button.title = button.ariaLabel = title;
  return button;
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Rebuilds the children only when `items` changes, so that focus and text selection survive a frame.
function syncChildren(parent, items, createChild) {
  const key = JSON.stringify(items);
  if (parent.itemsKey === key) return;
  parent.itemsKey = key;
  parent.replaceChildren();
  items.forEach(createChild);
}

// A text box whose content Python parses. A frame does not overwrite what the user is typing.
function createTextBox(parent, label, onCommit) {
  const input = createElement("input", "bplab-input", parent, {type: "text", ariaLabel: label, spellcheck: false});
  let editing = false;
  input.oninput = () => (editing = true);
  input.onblur = () => {
    if (editing) onCommit(input.value);
    editing = false;
  };
  input.addEventListener("keydown", ({key}) => key === "Enter" && input.onblur()); // JupyterLab suppresses "change"
  return (text) => editing || input.value === text || (input.value = text);
}

// A range input. While it has the focus, a frame for an earlier position does not move it back.
function createSlider(parent, label, onInput) {
  const input = createElement("input", "bplab-slider", parent, {type: "range", ariaLabel: label});
  input.oninput = () => onInput(input.valueAsNumber);
  return (range, value, force = false) => {
    if (force || input.rangeKey !== String(range) || document.activeElement !== input) {
      [input.min, input.max, input.step] = range;
      Object.assign(input, {rangeKey: String(range), value});
    }
  };
}

const ARRAY_TYPES = {int8: Int8Array, uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array};

function decodePacket(bytes) {
  const headerEnd = 4 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(bytes.subarray(4, headerEnd)), (key, value) => {
    if (!value?.dtype) return value;
    const copy = bytes.slice(headerEnd + value.start, headerEnd + value.end);
    return Object.assign(new ARRAY_TYPES[value.dtype](copy.buffer), {shape: value.shape});
  });
}
