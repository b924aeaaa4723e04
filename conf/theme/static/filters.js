// The filters of an index page. Their state is kept in the address.
(() => {
  const form = document.querySelector("form.filters");
  if (!form) return;
  const selects = [...form.querySelectorAll("select")];
  const controls = [form.elements.text, ...selects];
  const note = document.querySelector(".filter-note");
  const rows = [...document.querySelectorAll(".index-row")];
  const textOf = new Map(rows.map((row) => [row, row.querySelector("summary").textContent.toLowerCase()]));
  const chosen = () => Object.fromEntries(controls.map(({ name, value }) => [name, value]));
  const optionOf = (name, value) => [...form.elements[name].options].find((option) => option.value === value);

  /** The chips that both the chip and the stage allow, or nothing if neither is chosen. */
  function chipsFor({ chip, stage }) {
    const running = stage && optionOf("stage", stage).dataset.chips.split(" ");
    return chip ? [chip].filter(() => !stage || running.includes(chip)) : running;
  }

  function rowsFor(choice) {
    const { text, chip: _, ...facets } = choice;
    const [words, chips] = [text.toLowerCase().split(/\s+/), chipsFor(choice)];
    const has = (row, name, value) => row.dataset[name].split(" ").includes(value);
    return rows.filter(
      (row) =>
        Object.entries(facets).every(([name, value]) => !value || has(row, name, value)) &&
        (!chips || chips.some((chip) => has(row, "chip", chip))) &&
        words.every((word) => textOf.get(row).includes(word)),
    );
  }

  function change(control, value) {
    control.value = value;
    ilref.keepInAddress(control.name, value);
    apply();
  }

  /** Why no row is left, and a button for each filter that is to blame. */
  function whyEmpty(choice) {
    const kind = choice.stage && optionOf("stage", choice.stage).text.toLowerCase();
    const reason = chipsFor(choice)?.length === 0 ? `${choice.chip} does not run ${kind} kernels.` : "Nothing passes these filters.";
    const ways = controls.map((control) => [control, rowsFor({ ...choice, [control.name]: "" }).length]);
    const helpful = ways.filter(([, count]) => count);
    const buttons = (helpful.length ? helpful : ways.filter(([{ value }]) => value)).map(([control, count]) => {
      const textContent = `Clear the ${control.name}${count ? ` to see ${count}` : ""}.`;
      return Object.assign(document.createElement("button"), { textContent, onclick: () => change(control, "") });
    });
    return [reason, ...buttons];
  }

  function apply(...remarks) {
    const shown = new Set(rowsFor(chosen()));
    rows.forEach((row) => (row.hidden = !shown.has(row)));
    for (const group of document.querySelectorAll(".index-group")) {
      group.hidden = !group.querySelector(".index-row:not([hidden])");
    }
    form.querySelector("output").textContent = `${shown.size} of ${rows.length}`;
    if (!shown.size) remarks.push(...whyEmpty(chosen()));
    note.replaceChildren(...remarks.flatMap((remark) => [remark, " "]));
    note.hidden = !remarks.length;
  }

  const address = new Map([...new URLSearchParams(location.search)].map(([name, value]) => [name.toLowerCase(), value]));
  form.elements.text.value = address.get("text") ?? "";
  const unknown = [];
  for (const select of selects) {
    const wanted = address.get(select.name)?.trim() ?? "";
    const isWanted = ({ value, text }) => [value, text].some((name) => name.toLowerCase() === wanted.toLowerCase());
    select.value = [...select.options].find(isWanted)?.value ?? "";
    if (wanted && !select.value) unknown.push(`There is no ${select.name} “${wanted}”, so any is shown.`);
  }
  form.addEventListener("input", ({ target }) => change(target, target.value));
  form.addEventListener("submit", (event) => event.preventDefault());
  apply(...unknown);
})();
