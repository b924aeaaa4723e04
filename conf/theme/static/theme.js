// Runs before the page is drawn, so that a dark page never flashes white.
window.ilref = { root: new URL("..", document.currentScript.src).href };

ilref.theme = (() => {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = null;
  const show = () => (document.documentElement.dataset.theme = chosen ?? (system.matches ? "dark" : "light"));
  // A browser may refuse storage; the choice then lasts for this page only.
  const tolerantly = (action) => {
    try {
      return action();
    } catch {
      return null;
    }
  };
  chosen = tolerantly(() => localStorage.getItem("ilref-theme"));
  system.addEventListener("change", show);
  show();
  return {
    toggle() {
      chosen = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
      tolerantly(() => localStorage.setItem("ilref-theme", chosen));
      show();
    },
  };
})();
