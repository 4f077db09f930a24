// The page's packed data, and its values as text.

const chunks = [...document.querySelectorAll("script[data-first]")].map((script) => ({
  first: Number(script.getAttribute("data-first")),
  text: script.textContent,
  /** @type {Promise<unknown[]> | undefined} */
  items: undefined,
}));

/** @param {string} text */
function inflate(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"))).json();
}

/**
 * @template T
 * @param {number} number
 * @returns {Promise<T>}
 */
export async function item(number) {
  const chunk = chunks.findLast((chunk) => chunk.first <= number) ?? chunks[0];
  chunk.items ??= inflate(chunk.text);
  return /** @type {T} */ ((await chunk.items)[number - chunk.first]);
}

/**
 * A value to three digits, with its unit.
 * @param {Unit} unit
 * @param {number} value
 */
export function show(unit, value) {
  if (unit === "share") return `${Number((100 * value).toPrecision(3))}%`;
  if (unit === "count") return String(Number(value.toPrecision(7)));
  if (value === 0) return "0";
  const rounded = Number(value.toPrecision(3));
  const [least, prefixes] = unit === "seconds" ? [-3, ["n", "µ", "m", ""]] : [0, ["", "k", "M", "G", "T", "P"]];
  const step = Math.max(0, Math.min(prefixes.length - 1, Math.floor(Math.log10(Math.abs(rounded)) / 3) - least));
  const digits = (rounded / 1000 ** (step + least)).toPrecision(3);
  const symbol = { seconds: "s", bytes: "B", rate: "B/s" }[unit];
  return `${unit === "seconds" && !digits.includes("e") ? digits : Number(digits)} ${prefixes[step]}${symbol}`;
}

/**
 * A new element. Strings among its children stay text.
 * @param {string} tag
 * @param {string} classes
 * @param {(Node | string)[]} children
 */
export function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}
