// The search box: results while typing, picked with the arrow keys, and the query kept in the address.
(() => {
  const [MOST_RESULTS, MOST_GUESSES] = [20, 5];
  const NO_INDEX = "The search index did not load. Check your connection, and press Enter to try again.";
  const form = document.getElementById("siteSearch");
  const input = form.querySelector("input");
  const results = document.getElementById("siteResults");
  let picked = 0;

  const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
  const options = () => [...results.querySelectorAll("a")];

  function linkTo([name, kind, summary, url, origin]) {
    const isEntry = kind !== "guide" && kind !== "tutorial";
    const link = Object.assign(element("a", "", ""), { href: ilref.root + url });
    link.append(
      element(isEntry ? "code" : "span", "name", name),
      element("span", `kind ${kind}`, isEntry || !origin ? ilref.index.kinds[kind] : origin),
      element("span", "summary", summary),
    );
    return link;
  }

  /** Fills a list with links for what `query()` gives once the index has come, or else says why there are none. */
  async function list(place, query, most) {
    const index = await ilref.loadIndex().catch(() => null);
    const links = index ? ilref.rank(query()).slice(0, most).map((number) => linkTo(index.documents[number])) : [];
    const excuse = index ? `Nothing matches “${query()}”. Try other words.` : NO_INDEX;
    place.replaceChildren(...(links.length ? links : [element("p", "", excuse)]));
    return links;
  }

  function pick(at) {
    const links = options();
    picked = links.length && (at + links.length) % links.length;
    links.forEach((link, number) => (link.ariaSelected = number === picked));
    input.setAttribute("aria-activedescendant", links[picked]?.id ?? "");
    // Only the list moves. `scrollIntoView` would move the page too.
    const { offsetTop: top = 0, offsetHeight: height = 0 } = links[picked] ?? {};
    results.scrollTop = picked && Math.min(top, Math.max(results.scrollTop, top + height - results.clientHeight));
  }

  function setOpen(isOpen) {
    results.hidden = !isOpen;
    input.ariaExpanded = isOpen;
  }

  async function update() {
    const links = await list(results, () => input.value, MOST_RESULTS);
    links.forEach((link, at) => Object.assign(link, { id: `siteResult${at}`, role: "option", tabIndex: -1 }));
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
    if (!options().length) await update();
    options()[picked]?.click();
  });
  document.addEventListener("keydown", (event) => {
    const target = event.composedPath()[0];
    const isTyping = target.isContentEditable || target.matches("input, textarea, select");
    if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      input.focus({ preventScroll: true });
      input.select();
    }
  });

  ilref.keepInAddress = (key, value) => {
    const address = new URL(location);
    if (value) address.searchParams.set(key, value);
    else address.searchParams.delete(key);
    history.replaceState(history.state, "", address);
  };

  input.value ||= new URLSearchParams(location.search).get("q") ?? "";
  if (input.value) input.focus({ preventScroll: true });

  const guesses = document.querySelector("article .results");
  if (guesses) list(guesses, lastPartOfAddress, MOST_GUESSES);

  function lastPartOfAddress() {
    const part = location.pathname.replace(/(\/index)?\.\w+$|\/$/, "").split("/").at(-1);
    return part.replace(/(%\w\w|-)+/g, " ");
  }
})();
