// The filters of an index page. Their state is kept in the address.
(() => {
  const form = document.querySelector("form.filters");
  if (!form) return;
  const selects = [...form.querySelectorAll("select")];
  const text = form.querySelector("input");
  const rows = [...document.querySelectorAll(".index-row")];
  const textOf = new Map(rows.map((row) => [row, row.querySelector("summary").textContent.toLowerCase()]));

  function apply() {
    const words = text.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const passes = ({ name, value }) => !value || row.dataset[name].split(" ").includes(value);
      row.hidden = !(selects.every(passes) && words.every((word) => textOf.get(row).includes(word)));
    }
    for (const group of document.querySelectorAll(".index-group")) {
      group.hidden = !group.querySelector(".index-row:not([hidden])");
    }
    form.querySelector("output").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  }

  const address = new URLSearchParams(location.search);
  for (const control of [text, ...selects]) control.value = address.get(control.name) ?? "";
  form.addEventListener("input", ({ target }) => {
    ilref.keepInAddress(target.name, target.value);
    apply();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  apply();
})();
