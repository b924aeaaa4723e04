// The controls for one way of compiling: the chip, the optimiser and its passes.
import { checkbox, dropdown, el, fill, menu } from "./dom.js";

/** `change` is given the keys that changed, of `target`, `optimize` and `skip`. */
export function choiceControls(change) {
  const chip = menu("Chip", (target) => change({ target }));
  const optimise = checkbox("Optimise", "Off, each instruction is translated as written", (optimize) => change({ optimize }));
  const passes = dropdown("passes");
  const boxes = new Map();
  const changePasses = () => change({ skip: [...boxes].filter(([, { box }]) => !box.checked).map(([name]) => name) });

  const node = el("div.choice", chip, optimise, passes);
  node.set = (menus, { target, optimize, skip }, chosenTarget) => {
    chip.set({ "": chosenTarget && !target ? `${chosenTarget} (automatic)` : "automatic", ...menus.targets }, target);
    optimise.hidden = passes.hidden = !Object.keys(menus.passes).length;
    optimise.box.checked = optimize;
    if (!boxes.size) {
      for (const [name, meaning] of Object.entries(menus.passes)) {
        boxes.set(name, checkbox([el("b", name), el("small", meaning)], "", changePasses));
      }
      fill(passes.popup, [...boxes.values()]);
    }
    for (const [name, { box }] of boxes) Object.assign(box, { checked: optimize && !skip.includes(name), disabled: !optimize });
    passes.summary.textContent = `${[...boxes.values()].filter(({ box }) => box.checked).length} of ${boxes.size} passes`;
  };
  return node;
}
