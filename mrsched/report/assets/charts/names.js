// Shortens names to fit, and keeps the letters that tell them apart.
"use strict";

const RULER = new OffscreenCanvas(1, 1).getContext("2d");
const FONT_FAMILY = getComputedStyle(document.body).fontFamily;

function textWidth(text, size) {
  RULER.font = `${size}px ${FONT_FAMILY}`;
  return RULER.measureText(text).width;
}

// Returns, for each name, the places at which it parts from the others: its forks in their trie.
function forksOf(names) {
  const forks = new Map();
  const groups = [{ members: [...new Set(names)].map((name) => [...name]), from: 0, places: [] }];
  while (groups.length) {
    const { members, from, places } = groups.pop();
    if (members.length < 2) {
      for (const letters of members) forks.set(letters.join(""), places);
      continue;
    }
    let at = from;
    while (members.every((letters) => letters[at] === members[0][at])) at++;
    const branches = new Map(members.map((letters) => [letters[at], []]));
    for (const letters of members) branches.get(letters[at]).push(letters);
    for (const branch of branches.values()) groups.push({ members: branch, from: at + 1, places: [...places, at] });
  }
  return forks;
}

// Returns a function that shortens one of these names to a width, for text of this size in pixels.
// It keeps the name's forks first, and then what is nearest to them, to its end and to its start.
function shortener(names, size) {
  let forks;
  return (name, width) => {
    if (textWidth(name, size) <= width) return name;
    forks ??= forksOf(names);
    const letters = [...name];
    const distance = (at) => Math.min(letters.length - at, 2 * at + 3, ...forks.get(name).map((fork) => Math.abs(at - fork)));
    const order = letters.map((_, at) => [distance(at), at]).sort((a, b) => a[0] - b[0] || b[1] - a[1]);
    const keeping = (count) => {
      const kept = new Set(order.slice(0, count).map(([, at]) => at));
      const shown = (at) => kept.has(at) || (kept.has(at - 1) && kept.has(at + 1));
      return letters.map((letter, at) => (shown(at) ? letter : at && !shown(at - 1) ? "" : "…")).join("");
    };
    let [fits, tooMany] = [0, letters.length];
    while (tooMany - fits > 1) {
      const count = (fits + tooMany) >> 1;
      if (textWidth(keeping(count), size) <= width) fits = count;
      else tooMany = count;
    }
    return keeping(fits);
  };
}
