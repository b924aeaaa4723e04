// The search box: results while typing, picked with the arrow keys, and the query kept in the address.
(() => {
  const MOST_RESULTS = 20;
  const form = document.getElementById("search");
  const input = form.querySelector("input");
  const results = document.getElementById("results");
  let picked = 0;

  const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
  const options = () => [...results.querySelectorAll("a")];

  function option([name, kind, summary, url, origin], at) {
    const isEntry = kind !== "guide" && kind !== "tutorial";
    const link = Object.assign(element("a", "", ""), { id: `result-${at}`, href: ilref.root + url, role: "option", tabIndex: -1 });
    link.append(
      element(isEntry ? "code" : "span", "name", name),
      element("span", `kind ${kind}`, isEntry || !origin ? ilref.index.kinds[kind] : origin),
      element("span", "summary", summary),
    );
    return link;
  }

  function pick(at) {
    const links = options();
    picked = (at + links.length) % links.length;
    links.forEach((link, number) => (link.ariaSelected = number === picked));
    input.setAttribute("aria-activedescendant", links[picked]?.id ?? "");
    links[picked]?.scrollIntoView({ block: "nearest" });
  }

  function setOpen(isOpen) {
    results.hidden = !isOpen;
    input.ariaExpanded = isOpen;
  }

  async function update() {
    const { documents } = await ilref.loadIndex();
    const rows = ilref.rank(input.value).slice(0, MOST_RESULTS).map((number) => documents[number]);
    results.replaceChildren(...rows.map(option));
    if (!rows.length) results.append(element("p", "", `Nothing matches “${input.value}”. Try other words.`));
    setOpen(input.value.trim() !== "" && document.activeElement === input);
    pick(0);
  }

  function changed() {
    ilref.keepInAddress("q", input.value);
    update();
  }

  input.addEventListener("input", changed);
  input.addEventListener("focus", update);
  input.addEventListener("blur", () => setOpen(false));
  results.addEventListener("mousedown", (event) => event.preventDefault()); // Keeps the focus, and so the list.
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      input.value = "";
      changed();
      input.blur();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      pick(picked + (event.key === "ArrowDown" ? 1 : -1));
    }
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await ilref.loadIndex();
    options()[picked]?.click();
  });
  document.addEventListener("keydown", (event) => {
    const target = event.composedPath()[0];
    const isTyping = target.isContentEditable || target.matches("input, textarea, select");
    if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      input.focus();
      input.select();
    }
  });

  ilref.keepInAddress = (key, value) => {
    const address = new URL(location);
    if (value) address.searchParams.set(key, value);
    else address.searchParams.delete(key);
    history.replaceState(null, "", address);
  };

  input.value ||= new URLSearchParams(location.search).get("q") ?? "";
  if (input.value) input.focus();
})();
