// What conf/bundle.sh starts from. One plain script can reach a notebook as text, and a page that is opened from disk.
import * as site from "./site.js";
import { Workbench } from "./workbench.js";

globalThis.ilrefBundle ??= { ...site, Workbench };
