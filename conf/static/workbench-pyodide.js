// The web worker of a static site: the same Python as everywhere else, in Pyodide.
// It says {ready: true} or {failure} once, and then answers each message, a JSON request, with {reply}.
const folder = new URL("pyodide/", import.meta.url);

async function start() {
  const packages = fetch(new URL("packages.zip", folder)).then((response) => response.arrayBuffer());
  const { loadPyodide } = await import(new URL("pyodide.mjs", folder));
  const pyodide = await loadPyodide({ indexURL: folder.href });
  pyodide.unpackArchive(await packages, "zip");
  pyodide.runPython("import numpy");
  const startedAt = performance.timeOrigin + performance.now();
  const bench = pyodide.pyimport("ilref.workbench.browser").start();
  onmessage = ({ data }) => {
    try {
      postMessage({ reply: bench.respond(data) });
    } catch (fault) {
      postMessage({ failure: String(fault) });
    }
  };
  postMessage({ ready: true, startedAt });
}

start().catch((fault) => postMessage({ failure: String(fault) }));
