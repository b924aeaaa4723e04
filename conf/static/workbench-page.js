// Puts "Edit and run" on every example and fills the playground. The workbench itself loads only when it is wanted.
(() => {
  let loading;
  ilref.loadWorkbench = () =>
    (loading ??= new Promise((resolve, onerror) => {
      const script = { src: `${ilref.root}_static/workbench-bundle.js`, onload: () => resolve(ilrefBundle), onerror };
      document.head.append(Object.assign(document.createElement("script"), script));
    }));

  // The workbench guesses what is not bound, which would hide the very mistake that these examples show.
  const ABOUT_BINDINGS = /\[(missing-binding|bad-binding|bad-launch)\]/;

  function stateOf(example) {
    const { source, target, run, optimize, format } = example.dataset;
    const strictness = ABOUT_BINDINGS.test(example.querySelector(":scope > .finding")?.textContent) ? "all" : "none";
    return { source, target, format, strictness, optimize: optimize !== "false", arguments: JSON.parse(run) };
  }

  for (const playground of document.querySelectorAll(".playground")) {
    const example = playground.querySelector(".il-example");
    ilref.loadWorkbench().then(({ openPlayground }) => {
      playground.replaceChildren();
      openPlayground(playground, { ...stateOf(example), target: "", format: "auto" });
    });
  }

  function portButton(figure) {
    const onclick = async () => location.assign(await (await ilref.loadWorkbench()).linkToPort(stateOf(figure)));
    return Object.assign(document.createElement("button"), { type: "button", className: "open-port", textContent: "Open in the playground", onclick });
  }

  const figures = [...document.querySelectorAll(".il-example:not(.playground *)")];
  let finding;
  const findDrafts = () => (finding ??= ilref.loadWorkbench().then(({ draftOf }) => figures.map(stateOf).map(draftOf)));

  const examples = figures.map((figure, number) => {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "edit" });
    const place = Object.assign(document.createElement("div"), { className: "workbench-place" });

    // A draft that only has another view is worth showing again after a reload, but not on a new visit.
    async function showIfEdited() {
      const [{ isEdited }, drafts] = await Promise.all([ilref.loadWorkbench(), findDrafts()]);
      const saved = !place.firstChild && drafts[number].read();
      const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
      if (saved && (isReload || isEdited(saved, stateOf(figure)))) show(true);
    }

    async function show(isOpen) {
      const [{ openSaved }, drafts] = await Promise.all([ilref.loadWorkbench(), findDrafts()]);
      if (!place.firstChild) openSaved(place, stateOf(figure), drafts[number]);
      button.ariaExpanded = figure.classList.toggle("editing", isOpen);
      button.textContent = isOpen ? "Close" : place.querySelector(".edited") ? "Show your edit" : "Edit and run";
    }

    Object.assign(button, { textContent: "Edit and run", ariaExpanded: false });
    button.addEventListener("click", () => show(!figure.classList.contains("editing")));
    button.addEventListener("pointerenter", ilref.loadWorkbench, { once: true });
    figure.querySelector("figcaption").append(button);
    figure.querySelector("figcaption").after(place);
    figure.querySelector(".ported:has(.listing.c)")?.append(portButton(figure));
    return { showIfEdited };
  });

  function hasDrafts() {
    try {
      return Object.keys(localStorage).some((key) => key.startsWith(`ilref:${location.pathname}:`));
    } catch {
      return false; // Storage is forbidden.
    }
  }

  // An example that the reader has edited opens by itself, also when Back brings the page out of the browser's cache.
  const showEdited = () => hasDrafts() && examples.forEach((example) => example.showIfEdited());
  addEventListener("pageshow", showEdited);
})();
