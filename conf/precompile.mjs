// Runs ilref/workbench/bytecode.py in the Pyodide of the current folder, and replaces that folder's archives.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const archives = ["packages.zip", "python_stdlib.zip", "pycparser.zip"];
const { loadPyodide } = await import(pathToFileURL("pyodide.mjs"));
const pyodide = await loadPyodide();
for (const name of archives) pyodide.FS.writeFile(name, readFileSync(name));
pyodide.unpackArchive(new Uint8Array(readFileSync(archives[0])), "zip");
pyodide.pyimport("ilref.workbench.bytecode").add_bytecode(...archives);
for (const name of archives) writeFileSync(name, pyodide.FS.readFile(name));
