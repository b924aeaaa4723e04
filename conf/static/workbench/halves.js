// A long kernel's result and its listing take about as long each, so a page has two Pythons make them side by side.

const LONG_LISTING = 300; // Rows.
const LEAST_GIGABYTES = 4;
const hasRoom = () => navigator.hardwareConcurrency > 1 && !(navigator.deviceMemory < LEAST_GIGABYTES);

const isLong = ({ panel }) => (panel.sides?.[0] ?? panel).rows?.length >= LONG_LISTING;

/** Gives a function from a state to the reply that "build" would bring. */
export function builder(workbench) {
  const { second } = workbench.options.engine;
  let wasLong = false;

  /** The second Python is of use once it has answered, and until it fails to. */
  async function outline(state) {
    second.isStarted = true;
    const reply = await workbench.ask({ action: "outline", state }, second);
    second.isReady = Boolean(reply.colours);
    return reply;
  }

  async function inHalves(state) {
    const outlining = outline(state);
    const result = await workbench.ask({ action: "result", state });
    if (!result.target) return result; // With no kernel there is no view.
    const { panel, cost, help } = await outlining;
    // A view that went wrong has findings to add to the run's, which the first Python still has.
    return cost ? { ...result, panel, cost, help: { ...help, ...result.help } } : workbench.ask({ action: "build", state });
  }

  return async (state) => {
    const isWorthIt = second && wasLong && state.view !== "debug" && hasRoom();
    if (isWorthIt && !second.isStarted) outline(state);
    const reply = await (isWorthIt && second.isReady ? inHalves(state) : workbench.ask({ action: "build", state }));
    if (reply.panel) wasLong = isLong(reply);
    return reply;
  };
}
