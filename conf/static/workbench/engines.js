// What runs the Python for a page: `ilref serve`, or else Pyodide in a worker.
// An engine has `respond(request)`, which takes JSON and resolves to JSON, and perhaps a `status` to show meanwhile.
// It may have a `second`, which works at the same time.

export function refusal(code, message, suggestion = "") {
  return JSON.stringify({ diagnostics: [{ severity: "error", code, message, suggestion, line: 0, column: 0 }] });
}

class Server {
  constructor(url) {
    this.url = url;
  }

  async respond(body) {
    try {
      const response = await fetch(this.url, { method: "POST", headers: { "Content-Type": "application/json" }, body });
      return await response.text();
    } catch {
      return refusal("no-engine", "the server does not answer", "start `ilref serve` again; your edits are kept");
    }
  }
}

class Pyodide {
  #queue = Promise.resolve();

  constructor(manual, { seconds }) {
    Object.assign(this, { manual, seconds });
  }

  respond(request) {
    return (this.#queue = this.#queue.then(() => this.#ask(request)));
  }

  async #ask(request) {
    const failure = this.worker ? "" : await this.#start();
    if (failure) return this.#stop("no-engine", `Python could not start in this browser: ${failure}`, "use `ilref serve`");
    this.worker.postMessage(request);
    const { reply } = await this.#nextMessage(this.seconds);
    const message = `the kernel was stopped: it took more than ${this.seconds} s, or too much memory`;
    return reply ?? this.#stop("stopped", message, "make the launch smaller, or use `ilref run`");
  }

  async #start() {
    this.status = "Starting Python in this browser. This takes a few seconds, once.";
    this.worker = new Worker(`${this.manual}_static/workbench-pyodide.js`, { type: "module" });
    const { failure, startedAt } = await this.#nextMessage();
    if (startedAt) performance.mark("numpy-started", { startTime: Math.max(0, startedAt - performance.timeOrigin) });
    this.status = "";
    return failure;
  }

  #stop(...reason) {
    this.worker.terminate();
    this.worker = null;
    return refusal(...reason);
  }

  #nextMessage(seconds) {
    return new Promise((resolve) => {
      this.worker.onmessage = ({ data }) => resolve(data);
      this.worker.onerror = ({ message }) => resolve({ failure: message ?? "its script did not load" });
      if (seconds) setTimeout(resolve, seconds * 1000, {});
    });
  }
}

async function choose(manual, path) {
  const absent = (message, suggestion) => ({ respond: async () => refusal("no-engine", message, suggestion) });
  if (location.protocol === "file:") {
    return absent("a page that is opened from disk may not run kernels", "use `ilref serve`, or put this folder on any web server");
  }
  const engine = await fetch(`${manual}_static/engine.json`, { cache: "no-cache" }).then((file) => file.json()).catch(() => ({}));
  if (engine.kind === "server") return new Server(manual + path);
  if (engine.kind === "pyodide") return new Pyodide(manual, engine);
  return absent("this copy of the manual was built without Pyodide, so it cannot run kernels", "use `ilref serve`, or build it again");
}

/** Nothing is fetched or started before the first request. */
function lazyEngine(manual, path) {
  let choosing, chosen;
  return {
    get status() {
      return chosen?.status;
    },
    async respond(request) {
      chosen = await (choosing ??= choose(manual, path));
      return chosen.respond(request);
    },
  };
}

export const pageEngine = (manual) => Object.assign(lazyEngine(manual, "workbench"), { second: lazyEngine(manual, "workbench/second") });
