// What conf/bundle.sh starts from. One plain script can reach a notebook as text, and a page that is opened from disk.
import { openInNotebook } from "./notebook.js";
import * as site from "./site.js";

globalThis.ilrefBundle ??= { ...site, openInNotebook };
