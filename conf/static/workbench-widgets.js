// Tells the widget manager of a built notebook where anywidget is, so that it asks no other host.
require.config({ paths: { anywidget: new URL("vendor/anywidget", document.currentScript.src).href } });
