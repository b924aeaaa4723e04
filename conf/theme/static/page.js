// What every page does: the two buttons, the sidebar's place, summaries on hover, and lines lit together.
(() => {
  const menu = document.getElementById("siteMenu");
  const sidebar = document.getElementById("siteSidebar");
  document.getElementById("siteTheme").addEventListener("click", ilref.theme.toggle);
  const showSidebar = (isShown) => (menu.ariaExpanded = sidebar.classList.toggle("shown", isShown));
  menu.addEventListener("click", () => showSidebar());
  document.addEventListener("click", ({ target }) => {
    if (target.closest("a") || !(menu.contains(target) || sidebar.contains(target))) showSidebar(false);
  });
  document.querySelector(".backdrop").onclick = () => {}; // On an iPhone, a tap is a click only where one is awaited.

  const current = sidebar.querySelector("[aria-current]");
  if (current && current.offsetTop > sidebar.clientHeight * 0.8) {
    sidebar.scrollTop = current.offsetTop - sidebar.clientHeight / 2;
  }

  const tip = Object.assign(document.createElement("div"), { id: "siteTip", role: "tooltip", hidden: true });
  document.body.append(tip);
  let pointedAt, rowOfUrl;

  async function showSummary(link) {
    pointedAt = link;
    tip.hidden = true;
    if (!link) return;
    const { documents, kinds } = await ilref.loadIndex().catch(() => ({}));
    if (!documents) return;
    rowOfUrl ??= new Map(documents.map((row) => [ilref.root + row[3], row]));
    if (pointedAt !== link || !rowOfUrl.has(link.href)) return;
    const [name, kind, summary] = rowOfUrl.get(link.href);
    const heading = Object.assign(document.createElement("small"), { textContent: `${name} · ${kinds[kind]}` });
    tip.replaceChildren(heading, summary);
    tip.hidden = false;
    const box = link.getBoundingClientRect();
    const fitsBelow = box.bottom + tip.offsetHeight + 12 < innerHeight;
    tip.style.left = `${Math.max(8, Math.min(box.left, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${fitsBelow ? box.bottom + 6 : box.top - tip.offsetHeight - 6}px`;
  }

  function lightLines(line) {
    document.querySelectorAll(".line.lit").forEach((lit) => lit.classList.remove("lit"));
    const partners = line?.closest(".il-example")?.querySelectorAll(`[data-line="${line.dataset.line}"]`);
    partners?.forEach((partner) => partner.classList.add("lit"));
  }

  // A listing is one stop for the Tab key. Within it, the left and right arrows go from name to name.
  for (const listing of document.querySelectorAll(".listing pre")) {
    const links = [...listing.querySelectorAll("a")];
    links.forEach((link) => (link.tabIndex = -1));
    listing.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      const next = !event.altKey && links[links.indexOf(event.target) + step];
      if (!next) return;
      event.preventDefault();
      next.focus();
    });
  }

  for (const type of ["mouseover", "focusin"]) {
    document.addEventListener(type, ({ target }) => {
      showSummary(target.closest("a.entry"));
      lightLines(target.closest("[data-line]"));
    });
  }
  document.addEventListener("wheel", () => showSummary(null), { passive: true });
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    showSummary(null);
    showSidebar(false);
  });
})();
