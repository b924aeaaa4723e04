// The page's copy of ilref/spec/names.py and ilref/spec/search.py. A test holds it to the same order as Python.
(() => {
  const [EXACT, TYPO, BAD_TYPO, ENDING, COMPLETION, SHORT_TYPO] = [100, 70, 45, 60, 40, 25];
  const [NAMED, LONGEST_LINE, FUNCTION_PLACE] = [1e12, 200, 3];
  const PIECE = /[123][Dd](?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+/g;
  const [OPERAND, SENTENCE] = [/ (?:[rRoT][0-9]+[.xyzw_]*|____)/g, /^[A-Za-z']+ +[A-Za-z_]+ /];
  const LABEL = /^(\d+|[xyzwt]:)$/;
  let loading, forms, terms, names, stop, asking, operators, definitions;
  const scanned = new Map(); // Each word is compared with the whole vocabulary once, not at every key.
  const mapOf = (object) => new Map(Object.entries(object));

  // The index is a script, so that it also loads from disk.
  async function fetchIndex() {
    await new Promise((onload, onerror) => {
      const src = `${ilref.root}_static/search-index.js`;
      document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
    });
    const { index } = ilref;
    [forms, terms, stop] = [mapOf(index.forms), mapOf(index.terms), new Set(index.stop)];
    [asking, operators, definitions] = [new Set(index.asking), mapOf(index.operators), mapOf(index.definitions)];
    names = Object.fromEntries(Object.entries(index.names).map(([table, rows]) => [table, mapOf(rows)]));
    return index;
  }

  // Call this before `rank` or `resolve`. After a failure, the next call tries again.
  ilref.loadIndex = () =>
    (loading ??= fetchIndex().catch((failure) => {
      loading = null;
      throw failure;
    }));

  const wordsOf = (text) => text.split(/\s+/).filter(Boolean);
  const isUpper = (word) => word === word.toUpperCase() && word !== word.toLowerCase();
  const pairs = (words) => words.slice(1).map((word, at) => `${words[at]} ${word}`);

  function withoutBrackets(text) {
    let depth = 0;
    const isKept = (character) => {
      if ("([".includes(character)) depth += 1;
      else if (")]".includes(character)) depth = Math.max(0, depth - 1);
      else return !depth;
    };
    return [...text].filter(isKept).join("");
  }

  function unquoted(text) {
    const [, before, inside] = text.match(/^([^"]*)"([^"]*)/) ?? [];
    const line = /^([^;]*[=(,<+{])?\s*$/.test(before ?? ";") ? inside : text;
    return line.replaceAll("\\t", " ").replace(/^\\n/, "").split("\\n")[0].trim();
  }

  function subject(text) {
    const line = text.split(";")[0].trim().replace(/[.?]+$/, "");
    const words = wordsOf(withoutBrackets(line));
    while (words.length > 1 && LABEL.test(words[0])) words.shift();
    return words.length === 1 || (words.length && /[,[(_:.]|\d$/.test(line)) ? words[0] : "";
  }

  const exact = (name, table) => names[table].get(name.toLowerCase()) ?? names[table].get(name.toLowerCase().replace(/\d+$/, "#"));

  function match(spelling, table) {
    const parts = spelling.toLowerCase().split("_");
    for (let length = parts.length; length > 0; length--) {
      const found = exact(parts.slice(0, length).join("_"), table);
      const suffixes = wordsOf(names.suffixes.get(found) ?? "");
      if (found && parts.slice(length).every((part) => suffixes.includes(part))) return found;
    }
  }

  ilref.resolveWord = (word, language) => {
    if (word.includes(":") && language !== "il" && exact(word, "isa")) return exact(word, "isa");
    const name = withoutBrackets(word).replace(/^[-|]+/, "").split(/[.:*/,|]/)[0];
    if (language) return match(name, language);
    const spelt = names.mixed_case.get(name) ?? names.mixed_case.get(name.replace(/\d+$/, "#"));
    const stem = name.replace(/\d+$/, "");
    const isPastIl = Number(name.slice(stem.length)) > Number(names.highest.get(stem.toLowerCase()));
    const prefersIsa = isPastIl || (isUpper(name) && !names.always_il.has(name.toLowerCase()));
    const [first, second] = prefersIsa ? ["isa", "il"] : ["il", "isa"];
    return spelt ?? match(name, first) ?? match(name, second);
  };

  function enumerated(word) {
    const parts = word.split("_");
    const mark = parts.findLastIndex((part) => /^(INST|OP[0-3]?)$/.test(part));
    if (mark < 1 || parts[0] === "IL") return;
    const name = parts.slice(mark + 1).join("_");
    return exact(`${parts[mark - 1]}_${name}`, "isa") ?? exact(name, "isa");
  }

  function isListing(line) {
    const [first, ...rest] = wordsOf(withoutBrackets(line.split(";")[0]));
    return LABEL.test(first) || rest.some((word) => names.isa.get(word.toLowerCase())?.startsWith("field/"));
  }

  ilref.resolve = (text) => {
    const line = unquoted(text.slice(0, LONGEST_LINE));
    const word = subject(line);
    const inListing = isUpper(word) && isListing(line) ? ilref.resolveWord(word, "isa") : undefined;
    return inListing ?? ilref.resolveWord(word) ?? ilref.resolveWord(word, "loose") ?? enumerated(word);
  };

  function within(a, b, edits) {
    if (Math.abs(a.length - b.length) > edits) return false;
    if (a === b || !edits) return a === b;
    let at = 0;
    while (a[at] === b[at]) at++;
    const left = edits - 1;
    const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at];
    return (
      (isSwap && within(a.slice(at + 2), b.slice(at + 2), left)) ||
      within(a.slice(at + 1), b.slice(at + 1), left) ||
      within(a.slice(at + 1), b.slice(at), left) ||
      within(a.slice(at), b.slice(at + 1), left)
    );
  }

  function likeness(word, form) {
    if (word.length >= 3 && within(word, form, 1)) return word.length > 3 ? TYPO : SHORT_TYPO;
    if (form.length >= 3 && word.startsWith(form) && word.length - form.length <= Math.min(3, form.length - 1)) return ENDING;
    return word.length >= 7 && word[0] === form[0] && within(word, form, 2) ? BAD_TYPO : 0;
  }

  function readingsOf(word, isLast) {
    const known = forms.has(word);
    const readings = new Map(known ? [[forms.get(word), EXACT]] : []);
    if (known && !isLast) return readings;
    if (scanned.has(word)) return scanned.get(word);
    scanned.set(word, readings);
    const completion = known ? COMPLETION / 2 : COMPLETION;
    forms.forEach((term, form) => {
      let share = word.length > 1 && form.startsWith(word) ? completion : 0;
      if (!known) share = Math.max(share, likeness(word, form));
      if (share > (readings.get(term) ?? 0)) readings.set(term, share);
    });
    return readings;
  }

  function namedBy(query) {
    const rest = wordsOf(query).filter((word) => !asking.has(word.toLowerCase().replace(/\?+$/, "")));
    const resolve = (text) => (/^[A-Za-z]+$/.test(text) ? ilref.resolveWord(text) : ilref.resolve(text));
    const asked = rest.length === 1 ? resolve(rest[0]) : undefined;
    return resolve(query) ?? asked ?? ilref.resolveWord(wordsOf(query).join("_"));
  }

  function inWords(query) {
    if (query.match(`${OPERAND.source},`)) return SENTENCE.test(query) ? query.replace(OPERAND, " ") : subject(query) || query;
    const written = wordsOf(query);
    if (!written.some((word) => operators.has(word))) return query;
    return written.map((word) => operators.get(word) ?? (word.length > 1 ? word : "")).join(" ");
  }

  function runTogether(word) {
    for (let at = word.length - 3; at > 1; at--) {
      const halves = [word.slice(0, at), word.slice(at)];
      if (halves.every((half) => forms.has(half))) return halves;
    }
    return word ? [word] : [];
  }

  function wholeOrParts(written) {
    const whole = written.toLowerCase().replace(/^_+|_+$/g, "");
    if (forms.has(whole)) return written.startsWith("__") && forms.has(`__${whole}`) ? [`__${whole}`, whole] : [whole];
    let pieces = written.split("_").filter(Boolean);
    if (pieces.length === 1) pieces = written.replace(/(?<=[a-z])2(?=[a-z]{3})/g, "_to_").match(PIECE);
    const slip = readingsOf(whole).size ? [whole] : [];
    if (pieces.length > 1) return [...pieces.flatMap(wholeOrParts), ...slip];
    return slip.length ? slip : runTogether(whole);
  }

  function best(readings) {
    const scores = new Map();
    for (const [term, share] of readings) {
      const postings = terms.get(term) ?? [];
      for (let at = 0; at < postings.length; at += 2) {
        scores.set(postings[at], Math.max(scores.get(postings[at]) ?? 0, postings[at + 1] * share));
      }
    }
    return scores;
  }

  // Document numbers, best first, with no more than one from each page.
  ilref.rank = (text) => {
    const query = unquoted(text.slice(0, LONGEST_LINE));
    const { documents } = ilref.index;
    const words = (inWords(query).match(/\w+/g) ?? []).flatMap(wholeOrParts);
    const content = words.some((word) => !stop.has(word)) ? words.filter((word) => !stop.has(word)) : words;

    const [total, matched] = [documents.map(() => 0), documents.map(() => 0)];
    for (const word of new Set(content)) {
      for (const [number, score] of best(readingsOf(word, word === words.at(-1)))) {
        total[number] += score;
        matched[number] += 1;
      }
    }
    for (const pair of new Set([...pairs(words), ...pairs(content)])) {
      const [first, second] = pair.split(" ");
      const phrase = `${forms.get(first)} ${forms.get(second)}`;
      const readings = [phrase, forms.get(first + second), forms.get(`${first}_${second}`)];
      for (const [number, score] of best(readings.map((term) => [term, EXACT]))) total[number] += score;
    }
    const named = namedBy(query);
    const score = documents.map((row, number) => (row[4] === named ? NAMED : total[number] * (1 + matched[number])));
    const word = query.toLowerCase().match(/\w+_\w+/)?.[0] ?? "";
    const explaining = Object.entries(ilref.index.explained).find(([pattern]) => word.match(pattern));
    if (!named && explaining) score[explaining[1]] = NAMED;
    const defined = definitions.get(content.map((word) => forms.get(word) ?? word).join(" "));
    if (score[defined]) score[defined] = 1 + Math.max(0, ...score.filter((value) => value < NAMED));

    const pages = new Map();
    const found = [...score.keys()].filter((number) => score[number]);
    for (const number of found.sort((a, b) => score[b] - score[a] || a - b)) {
      const page = documents[number][3].split("#")[0];
      if (!pages.has(page)) pages.set(page, number);
    }
    const [order, builtin] = [[...pages.values()], names.opencl.get(query.toLowerCase())];
    const late = order.slice(FUNCTION_PLACE).filter((number) => documents[number][4] === builtin);
    return [...new Set([...order.slice(0, FUNCTION_PLACE), ...late, ...order])];
  };
})();
