// The HTML report's entry point: sliders choose among an explorer's precomputed frames.

async function mountExplorer(container) {
  const compressed = Uint8Array.from(atob(container.dataset.frames), (character) => character.charCodeAt(0));
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const {labels, sliders, frames, remark} = decodePacket(bytes);
  const root = createElement("div", "bplab-precomputed", container);
  const controls = createElement("div", "bplab-report-controls", root);
  const view = new FrameView(root, labels);
  createElement("div", "bplab-note bplab-hint", root, {textContent: remark});
  const inputs = sliders.map(([label, options, index]) => {
    const row = createElement("label", "", controls, {textContent: label});
    const output = createElement("output", "", row);
    const properties = {type: "range", max: String(options.length - 1), value: index, ariaLabel: label};
    return {options, output, input: createElement("input", "bplab-slider", row, properties)};
  });
  const showFrame = () => {
    let frameIndex = 0; // the frames are in the order of nested loops over the sliders
    for (const {options, output, input} of inputs) {
      frameIndex = frameIndex * options.length + input.valueAsNumber;
      output.value = input.ariaValueText = options[input.value];
    }
    view.setFrame(frames[frameIndex]);
  };
  controls.oninput = showFrame;
  showFrame();
}

createElement("style", "", document.head, {textContent: STYLE_SHEET});
document.querySelectorAll(".bplab-explorer[data-frames]").forEach(mountExplorer);
