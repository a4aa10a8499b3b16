// Watches a live widget's kernel, and keeps its static output current after a page reload.
// Both use JupyterLab's widget manager where there is one; other frontends skip them.

const KERNEL_POLL_INTERVAL = 400; // milliseconds

// JupyterLab forgets display ids on a reload, so update_display_data no longer reaches the output.
function replaceStaticOutput(notebook, id, data) {
  for (const cell of notebook?.cells ?? []) {
    for (let index = 0; index < (cell.outputs?.length ?? 0); index++) {
      const output = cell.outputs.get(index).toJSON();
      const html = output.metadata?.bplab === "static" ? [output.data["text/html"]].flat().join("") : "";
      if (html.includes(id) && html !== data["text/html"]) cell.outputs.set(index, {...output, data});
    }
  }
}

async function render({model, el}) {
  const manager = model.widget_manager;
  const kernelId = manager.kernel?.id;
  const timer = setInterval(() => {
    const root = el.closest(".bplab-live");
    const hasStopped = kernelId && (manager.kernel?.id !== kernelId || manager.kernel.status === "dead");
    if (!root || !(hasStopped || root.classList.contains("jupyter-widgets-disconnected"))) return;
    clearInterval(timer);
    Object.assign(el, {role: "alert", textContent: model.get("stopped_message")});
    el.classList.add("bplab-message");
    for (const child of root.children) child.inert = !child.contains(el);
  }, KERNEL_POLL_INTERVAL);
  const channel = await manager.get_model(model.get("channel_id"));
  const updateOutput = ({id, data}) => replaceStaticOutput(manager.context?.model, id, data);
  channel.on("msg:custom", updateOutput);
  return () => {
    channel.off("msg:custom", updateOutput);
    clearInterval(timer);
  };
}

export default {render};
