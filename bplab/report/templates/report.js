/** Tell the style sheet how many em each formula, table and printout needs, so that it can shrink to fit. */
function measureWidths() {
  /** @type {NodeListOf<HTMLElement>} */
  const boxes = document.querySelectorAll(".display > *, .wide > *");
  document.body.classList.add("measuring");
  const widths = Array.from(boxes, (box) => box.offsetWidth / parseFloat(getComputedStyle(box).fontSize));
  document.body.classList.remove("measuring");
  boxes.forEach((box, index) => box.style.setProperty("--width-in-em", `${1.02 * widths[index] || 1}`));
  // An inline formula cannot wrap. One that would widen the page scrolls in a box of its own.
  for (const formula of document.querySelectorAll(".math:not(.display, table *)")) {
    formula.classList.toggle("long", formula.getBoundingClientRect().width > 200);
  }
}
measureWidths();

// Only what Markdown marked is typeset, so "$x$" in a name or a table stays text. MathJax fetches nothing:
// its menu and its \require would.
/** @type {any} */
var MathJax = {
  tex: {packages: {"[-]": ["require", "autoload"]}},
  svg: {fontCache: "global", scale: 0.96},
  options: {enableMenu: false},
  startup: {elements: [".math"], pageReady: () => MathJax.startup.defaultPageReady().then(measureWidths)},
};
