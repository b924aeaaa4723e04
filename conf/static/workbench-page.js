// Puts "Edit and run" on every example and fills the playground. The workbench itself loads only when it is wanted.
(() => {
  let loading;
  ilref.loadWorkbench = () =>
    (loading ??= new Promise((resolve, onerror) => {
      const script = { src: `${ilref.root}_static/workbench-bundle.js`, onload: () => resolve(ilrefBundle), onerror };
      document.head.append(Object.assign(document.createElement("script"), script));
    }));

  function stateOf({ dataset }) {
    const { source, target, run, optimize, format } = dataset;
    return { source, target, format, optimize: optimize !== "false", arguments: JSON.parse(run) };
  }

  for (const playground of document.querySelectorAll(".playground")) {
    const example = playground.querySelector(".il-example");
    ilref.loadWorkbench().then(({ openPlayground }) => {
      playground.replaceChildren();
      openPlayground(playground, { ...stateOf(example), target: "", format: "auto" });
    });
  }

  // Which examples are open is kept with the history entry, so a reload shows the edits but a new visit only reads.
  const opened = new Set(history.state?.workbenches);
  document.querySelectorAll(".il-example:not(.playground *)").forEach((example, number) => {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "edit" });
    const place = document.createElement("div");
    let workbench;

    async function show(isOpen) {
      opened[isOpen ? "add" : "delete"](number);
      history.replaceState({ ...history.state, workbenches: [...opened] }, "");
      if (isOpen) workbench ??= ilref.loadWorkbench().then(({ openSaved }) => openSaved(place, stateOf(example)));
      await workbench;
      button.textContent = isOpen ? "Close" : "Edit and run";
      button.ariaExpanded = example.classList.toggle("editing", isOpen);
    }

    Object.assign(button, { textContent: "Edit and run", ariaExpanded: false });
    button.addEventListener("click", () => show(!opened.has(number)));
    button.addEventListener("pointerenter", ilref.loadWorkbench, { once: true });
    place.className = "workbench-place";
    example.querySelector("figcaption").append(button);
    example.querySelector("figcaption").after(place);
    if (opened.has(number)) show(true);
  });
})();
