#!/bin/sh
# Bundles static/workbench/ and CodeMirror into static/workbench-bundle.js. Run it after any change there; it needs npm.
set -eu
export LC_ALL=C
cd "$(dirname "$0")/static"
tools=${XDG_CACHE_HOME:-$HOME/.cache}/ilref/bundler
packages="esbuild@0.28.2 @codemirror/autocomplete@6.20.4 @codemirror/commands@6.11.2 @codemirror/lint@6.9.8
  @codemirror/search@6.7.3 @codemirror/state@6.7.6 @codemirror/view@6.44.5"

if [ "$(cat "$tools/installed" 2>/dev/null)" != "$packages" ]; then
    npm install --prefix "$tools" --silent --no-package-lock --no-audit --no-fund $packages
    echo "$packages" > "$tools/installed"
fi

# A test compares this with the sources.
checksum=$(cat workbench/* | cksum)
NODE_PATH=$tools/node_modules "$tools/node_modules/.bin/esbuild" workbench/index.js --bundle --minify --line-limit=2000 \
    --loader:.css=text --log-level=warning --outfile=workbench-bundle.js \
    --banner:js="// Made by conf/bundle.sh from sources $checksum. CodeMirror's licence is in vendor/."
