// A long kernel's result and its listing take about as long each, so a page has two Pythons make them side by side.

const LONG_LISTING = 300; // Rows.
const LONG_SOURCE = 300; // Lines.
const LEAST_GIGABYTES = 4;
const hasRoom = () => navigator.hardwareConcurrency > 1 && !(navigator.deviceMemory < LEAST_GIGABYTES);

const isLong = ({ panel, colours }) => (panel.sides?.[0] ?? panel).rows?.length >= LONG_LISTING || colours.length >= LONG_SOURCE;

/** Gives a function from a state to the reply that "build" would bring. */
export function builder(workbench) {
  const { second } = workbench.options.engine;
  let wasLong = false;

  const isWorthIt = (state) => second && wasLong && state.view !== "debug" && hasRoom();

  /** The second Python is of use once it has answered, and until it fails to. */
  async function view(state) {
    second.isStarted = true;
    const reply = await workbench.ask({ action: "view", state, top: workbench.shown?.update.top?.() ?? 0 }, second);
    second.isReady = Boolean(reply.language);
    return reply;
  }

  async function inHalves(state) {
    const viewing = view(state);
    const result = await workbench.ask({ action: "result", state });
    if (!result.target) return result; // With no kernel there is no view.
    const { panel, cost, help } = await viewing;
    // A view that went wrong has findings to add to the run's, which the first Python still has.
    return cost ? { ...result, panel, cost, help: { ...help, ...result.help } } : workbench.ask({ action: "build", state });
  }

  return async (state) => {
    const reply = await (isWorthIt(state) && second.isReady ? inHalves(state) : workbench.ask({ action: "build", state }));
    if (reply.panel) wasLong = isLong(reply);
    if (isWorthIt(state) && !second.isStarted) view(state); // So that it is ready before the first key.
    return reply;
  };
}
