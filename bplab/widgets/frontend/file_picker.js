// An upload button that checks the file's size in the browser.

function render({model, el}) {
  const input = Object.assign(document.createElement("input"), {type: "file", hidden: true});
  const button = Object.assign(document.createElement("button"), {textContent: model.get("description")});
  button.className = "jupyter-widgets jupyter-button widget-button";
  button.onclick = () => input.click();
  input.onchange = async () => {
    const [file] = input.files;
    if (!file) return;
    const buffers = file.size > model.get("max_bytes") ? [] : [await file.arrayBuffer()];
    model.send({name: file.name, size: file.size}, undefined, buffers);
    input.value = ""; // so that the same file can be chosen again after an edit
  };
  el.append(button, input);
}

export default {render};
