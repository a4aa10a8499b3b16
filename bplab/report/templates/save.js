/** Press JupyterLab's shortcut for Save on each message from the kernel.
 * @param {{el: HTMLElement, model: {on: Function}}} context */
function render({el, model}) {
  const isMac = navigator.platform.includes("Mac");
  const keys = {key: "s", keyCode: 83, ctrlKey: !isMac, metaKey: isMac, bubbles: true, cancelable: true};
  model.on("msg:custom", () => el.dispatchEvent(new KeyboardEvent("keydown", keys)));
}
export default {render};
