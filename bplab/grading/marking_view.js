// Shows the HTML that marking_view.py renders, and reports the teacher's clicks, keys and typing.
// A control's data attributes are the event: `action` names the handler, and the rest are its arguments.

const FIELDS = "input, textarea, select";
/** @type {Record<string, string>} */
const MOVES = {n: "unmarked", Enter: "unmarked", ArrowRight: "next", ArrowLeft: "previous"};
/** @type {Record<string, number>} */
const SCROLLS = {ArrowUp: -80, ArrowDown: 80, PageUp: -400, PageDown: 400, " ": 400}; // pixels

/**
 * Make `target`'s children equal to `source`'s in place, so that focus, typing and clicks survive.
 * @param {any} target
 * @param {any} source
 * @param {Element | null} editedField the field whose text the teacher is typing
 */
function patchChildren(target, source, editedField) {
  const children = [...source.childNodes];
  while (target.childNodes.length > children.length) target.lastChild.remove();
  children.forEach((child, index) => {
    const old = target.childNodes[index];
    if (!old) return target.append(child);
    if (old.isEqualNode(child) && !child.matches?.(`${FIELDS}, :has(${FIELDS})`)) return;
    if (old.nodeName !== child.nodeName || !child.tagName) return old.replaceWith(child);
    for (const name of new Set([...old.getAttributeNames(), ...child.getAttributeNames()])) {
      if (child.hasAttribute(name)) old.setAttribute(name, child.getAttribute(name));
      else if (name !== "open") old.removeAttribute(name);
    }
    const value = child.value;
    if (!child.matches(".answer-pane, textarea")) patchChildren(old, child, editedField);
    if (old.matches(FIELDS) && old !== editedField) old.value = value;
  });
}

/** @param {{model: any, el: HTMLElement}} context */
function render({model, el}) {
  // JupyterLab's own shortcuts would turn the cell into a heading at each number key.
  const host = Object.assign(document.createElement("div"), {className: "bplab-marking", tabIndex: 0});
  host.dataset.lmSuppressShortcuts = "true";
  const root = host.attachShadow({mode: "open"});
  el.append(host);
  let shown = {page: "", subject: ""};

  /** @param {{page: string, subject: string, answer?: string, error?: string}} reply */
  function showReply(reply) {
    const editedField = reply.subject === shown.subject ? root.activeElement : null;
    if (reply.error) window.alert(reply.error);
    else shown = reply;
    const template = Object.assign(document.createElement("template"), {innerHTML: shown.page});
    patchChildren(root, template.content, editedField);
    const pane = root.querySelector(".answer-pane");
    if (pane && reply.answer !== undefined) {
      // In a shadow tree of its own, an answer's classes and ids match nothing of the page's.
      const style = root.querySelector("style.answer-style")?.outerHTML;
      (pane.shadowRoot ?? pane.attachShadow({mode: "open"})).innerHTML = style + reply.answer;
      pane.scrollTop = 0;
    }
  }

  /** @param {Record<string, string | undefined>} event */
  function sendEvent(event) {
    // Until the next answer arrives, the fields still belong to the previous student.
    if (event.action === "move" || event.action === "show") {
      for (const field of root.querySelectorAll("input, textarea")) field.setAttribute("readonly", "");
    }
    model.send(event);
  }

  /** @param {any} field */
  function sendField(field) {
    const {argument = "value", ...event} = field.dataset;
    if (event.action) sendEvent({...event, [argument]: field.value});
  }

  root.addEventListener("click", (event) => {
    const path = /** @type {HTMLElement[]} */ (event.composedPath());
    if (path.some((element) => element.tagName === "A")) event.preventDefault();
    const button = /** @type {HTMLElement} */ (event.target).closest("button");
    if (!button) return;
    const field = /** @type {HTMLInputElement | null} */ (button.parentElement?.querySelector("input.id"));
    sendEvent({...(field && {value: field.value}), ...button.dataset});
    host.focus({preventScroll: true});
    button.disabled = button.dataset.action === "export"; // it takes seconds, and the reply enables it
  });
  root.addEventListener("input", ({target}) => target instanceof HTMLTextAreaElement && sendField(target));
  root.addEventListener("change", ({target}) => {
    if (!(target instanceof HTMLTextAreaElement)) sendField(target);
    if (target instanceof HTMLSelectElement) host.focus({preventScroll: true});
  });
  host.addEventListener("keydown", (event) => {
    const field = root.activeElement;
    const isTyping = field?.matches(FIELDS);
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (isTyping) {
      if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
      host.focus({preventScroll: true}); // the field then reports its change
    } else if (!root.querySelector(".marks") || (field && ["Enter", " "].includes(event.key))) return;
    else if (event.key in MOVES) sendEvent({action: "move", value: MOVES[event.key]});
    else if (event.key === "0") sendEvent({action: "mark", value: "0"});
    else if (/^[1-9]$/.test(event.key)) sendEvent({action: "toggle", index: `${Number(event.key) - 1}`});
    else if (event.key in SCROLLS) root.querySelector(".answer-pane")?.scrollBy(0, SCROLLS[event.key]);
    else if (event.key === "c") root.querySelector("textarea")?.focus();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  model.on("msg:custom", showReply);
  sendEvent({action: "open"});
}

export default {render};
