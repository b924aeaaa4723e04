// The web worker of a static site: the same Python as everywhere else, in Pyodide.
// It says {ready: true} or {failure} once, and then answers each message, a JSON request, with {reply}.
const folder = new URL("pyodide/", import.meta.url);

/** Python asks for this in the middle of an import, and cannot wait for a promise there. */
function fetchParser({ FS }) {
  const request = Object.assign(new XMLHttpRequest(), { responseType: "arraybuffer" });
  request.open("GET", new URL("pycparser.zip", folder), false);
  try {
    request.send();
  } catch {
    return "";
  }
  if (request.status !== 200) return "";
  FS.writeFile("/pycparser.zip", new Uint8Array(request.response));
  return "/pycparser.zip";
}

async function start() {
  const packages = fetch(new URL("packages.zip", folder)).then((response) => response.arrayBuffer());
  const { loadPyodide } = await import(new URL("pyodide.mjs", folder));
  const pyodide = await loadPyodide({ indexURL: folder.href });
  pyodide.unpackArchive(await packages, "zip");
  pyodide.runPython("import numpy");
  const startedAt = performance.timeOrigin + performance.now();
  const bench = pyodide.pyimport("ilref.workbench.browser").start(() => fetchParser(pyodide));
  const collecting = pyodide.pyimport("ilref.workbench.collecting");
  onmessage = ({ data }) => {
    try {
      postMessage({ reply: bench.respond(data) });
      collecting.collect_if_due();
    } catch (fault) {
      postMessage({ failure: String(fault) });
    }
  };
  postMessage({ ready: true, startedAt });
}

start().catch((fault) => postMessage({ failure: String(fault) }));
