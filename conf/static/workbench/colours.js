// Python says how to colour a line in one string, which is unpacked only for the lines that get their colours.

/** Each piece of the line: where it starts and ends, its class, and the record that explains it. */
export function unpacked(colours) {
  let to = 0;
  return colours.split(" ").slice(0, -1).map((piece) => {
    const [length, style, id] = piece.split(",");
    return { from: to, to: (to += Number(length)), style, id };
  });
}
