// The one style sheet that every workbench adopts. The bundler brings each file in as text.
import debug from "./debugger.css";
import frame from "./frame.css";
import panes from "./panes.css";
import print from "./print.css";

export const sheet = new CSSStyleSheet();
sheet.replaceSync([debug, frame, panes, print].join("\n"));
