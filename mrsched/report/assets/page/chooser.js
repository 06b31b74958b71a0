// The points of the sweep, the menus that choose one, and the cards that show it.
"use strict";

const PART_KEYS = ["experiment", "part"];
const byId = (id) => document.getElementById(id);
const points = JSON.parse(byId("data").textContent);
for (const one of points) one.labels = new Map(one.labels);
let point = points[0];

const policyNames = () => point.rows.map((row) => row.policy);

// A policy's colour follows its place in its part, so it is the same at every point of a sweep.
function seriesStyle(policy) {
  const own = points.filter((other) => other.part === point.part);
  const place = [...new Set(own.flatMap((other) => other.rows.map((row) => row.policy)))].indexOf(policy);
  return { name: policy, colour: COLOURS[place % COLOURS.length], dash: DASHES[(place + Math.floor(place / COLOURS.length)) % DASHES.length] };
}

function fillSelect(select, names, chosen) {
  const shorten = shortener(names, 13.5);
  const room = Math.min(340, innerWidth - 50) - 48; // a closed menu cuts off what is wider
  select.replaceChildren(...names.map((name) => Object.assign(new Option(shorten(name, room), name), { title: name })));
  select.selectedIndex = Math.max(0, names.indexOf(chosen));
}

const sentences = (...all) => all.filter(Boolean).join(" ");

// Shows a chart and its caption. Without `draw` it shows the caption alone, and without either, nothing.
function showCard(id, caption, draw) {
  const [host, plot] = [byId(id), byId(id).querySelector(".plot")];
  host.hidden = !caption && !draw;
  host.querySelector("figcaption").textContent = caption;
  plot.replaceChildren();
  if (draw) draw(plot);
}

// Returns the command that reports on this point alone.
function reportCommand(...more) {
  const quoted = (word) => (/^[\w.=+:,/-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const pairs = [...[...point.labels].map(([key, value]) => `${key}=${value}`), ...more];
  return ["mrsched report DIR", ...pairs.map((pair) => `--where ${quoted(pair)}`)].join(" ");
}

const omittedCaption = () => `Left out, to keep this page small. To see it: ${reportCommand()}`;

// Returns the points that differ from this one only in `key`.
function pointsAlong(key) {
  return points.filter((other) => other.labels.has(key) && [...point.labels].every(([k, value]) => k === key || other.labels.get(k) === value));
}

function drawChooser(onChoice) {
  const chooser = byId("chooser");
  const focused = [...chooser.querySelectorAll("select")].indexOf(document.activeElement);
  chooser.hidden = !point.labels.size;
  const controls = [...point.labels].map(([key, chosen]) => {
    const above = PART_KEYS.includes(key) ? PART_KEYS.slice(0, PART_KEYS.indexOf(key)) : PART_KEYS;
    const choices = points.filter((other) => above.every((k) => other.labels.get(k) === point.labels.get(k)));
    const select = Object.assign(element("select"), { autocomplete: "off" });
    fillSelect(select, [...new Set(choices.map((other) => other.labels.get(key)))], chosen);
    select.onchange = () => {
      const likeness = (other) => [...point.labels].filter(([k, value]) => other.labels.get(k) === value).length;
      onChoice(choices.filter((other) => other.labels.get(key) === select.value).reduce((a, b) => (likeness(b) > likeness(a) ? b : a)));
    };
    return element("label", key, " ", select);
  });
  chooser.replaceChildren(...controls);
  chooser.querySelectorAll("select")[focused]?.focus();
}
