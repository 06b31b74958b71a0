// Colours, and the elements that charts share. Names reach the page only as text nodes, never as markup.
"use strict";

// Okabe and Ito's palette, as in the figures, with a darker yellow for thin lines.
const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#A39A00", "#333333"];
const DASHES = ["", "7 3", "2 3", "9 3 2 3"];
const NARROWEST = 260;
const LOCALITIES = { node: COLOURS[0], rack: COLOURS[1], remote: COLOURS[3], none: "#999999" };

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function shape(parent, tag, attributes, text) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  if (text !== undefined) made.textContent = text;
  parent.append(made);
  return made;
}

function swatch(colour) {
  const made = element("span");
  made.className = "swatch";
  made.style.background = colour;
  return made;
}

function legend(entries) {
  const made = element("div", ...entries.map(([mark, name]) => element("span", mark, element("span", name))));
  made.className = "legend";
  return made;
}
