// DOM helpers, and the decoder of the packets that export.py encodes.
// Python concatenates these files into one script, so they share a scope and import nothing.

/** @type {<K extends keyof HTMLElementTagNameMap>(tag: K, className?: string, parent?: Element, properties?: Partial<HTMLElementTagNameMap[K]>) => HTMLElementTagNameMap[K]} */
const createElement = (tag, className, parent, properties = {}) => {
  const element = Object.assign(document.createElement(tag), properties);
  if (className) element.className = className;
  parent?.append(element);
  return element;
};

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

const contentKeys = new WeakMap();

// Rebuilds the children only when `items` changes, so that focus and text selection survive a frame.
/** @type {<T>(parent: Element, items: T[], createChild: (item: T, index: number) => void) => void} */
const syncChildren = (parent, items, createChild) => {
  const key = JSON.stringify(items);
  if (contentKeys.get(parent) === key) return;
  contentKeys.set(parent, key);
  parent.replaceChildren();
  items.forEach(createChild);
};

const setText = (element, text) => syncChildren(element, [text], () => element.append(text));

function setButtonContent(button, icon, text) {
  syncChildren(button, [icon + text], () => {
    const path = `<path d="${ICON_PATHS[icon]}"/>`;
    button.innerHTML = icon && `<svg viewBox="0 0 16 16" aria-hidden="true">${path}</svg>`;
    button.append(text);
  });
}

function createButton(parent, icon, text, onclick, title = "") {
  const button = createElement("button", "bplab-button", parent, {type: "button", onclick});
  setButtonContent(button, icon, text);
  if (title) button.title = button.ariaLabel = title;
  return button;
}

// A slider beside a text box whose content Python parses. Returns the function that shows a value in both.
// A frame does not overwrite what the user is typing, nor move back a slider that has the focus.
function createNumberField(parent, label, onChange) {
  const slider = createElement("input", "bplab-slider", parent, {type: "range", ariaLabel: label});
  const box = createElement("input", "bplab-input", parent, {type: "text", ariaLabel: label});
  let isEditing = false;
  const commit = () => {
    if (isEditing) onChange(box.value);
    isEditing = false;
  };
  slider.oninput = () => onChange(slider.valueAsNumber);
  box.oninput = () => (isEditing = true);
  box.onblur = commit;
  box.addEventListener("keydown", ({key}) => key === "Enter" && commit()); // JupyterLab suppresses "change"
  return (text, range, force = false) => {
    const [value, min, max, step] = range;
    if (!isEditing && box.value !== text) box.value = text;
    slider.hidden = value === undefined;
    const isHeld = document.activeElement === slider && Number(slider.max) === max;
    if (force || !isHeld) Object.assign(slider, {min, max, step, value});
  };
}

const ARRAY_TYPES = {int8: Int8Array, uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array};

function decodePacket(bytes) {
  const headerEnd = 4 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(bytes.subarray(4, headerEnd)), (key, value) => {
    if (!value?.dtype) return value;
    const copy = bytes.slice(headerEnd + value.start, headerEnd + value.end);
    return Object.assign(new (ARRAY_TYPES[value.dtype] ?? Float32Array)(copy.buffer), {shape: value.shape});
  });
}
