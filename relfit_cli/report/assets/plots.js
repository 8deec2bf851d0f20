// What all plots share.

const $ = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const INK = colour("ink"), SOFT = colour("soft"), FIT = colour("fit"), GRID = "#edf0f4";
const BAND = "rgba(31, 111, 208, 0.16)";
const DIVERGING = [[0, "#1f5fb0"], [0.3, "#74a9dc"], [0.5, "#cfd2d6"], [0.7, "#eb9a72"], [1, "#bd2a22"]];

function unpacked(_, value) {
  const packed = value?.f8 ?? value?.u1;
  if (typeof packed !== "string") return value;
  const text = atob(packed), bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  return "u1" in value ? bytes : Array.from(new Float64Array(bytes.buffer));
}

const DATA = JSON.parse($("data").textContent, unpacked);

// Plotly reads tags in its labels, and %{…} in its templates.
const literal = (text) => text.replace(/[&<>%$]/g, (character) => `&#${character.charCodeAt(0)};`);
const withUnit = (name, unit) => (unit ? `${name} [${unit}]` : name);
const finite = (values) => values.filter(Number.isFinite);
const minus = (values, others) => values.map((value, k) => value - others[k]);

function quantile(values, share) {
  const ordered = Float64Array.from(finite(values)).sort();
  return ordered[Math.round(share * (ordered.length - 1))];
}

const reach = (values, share) => quantile(values.map(Math.abs), share) || 1;

function element(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function figure(parent, caption, remark = "") {
  const frame = element(parent, "figure");
  element(element(frame, "figcaption", caption), "small", remark);
  return element(frame, "div");
}

function axis(label = "", more = {}) {
  return {
    title: { text: literal(label), standoff: 8, font: { size: 12 } },
    type: "linear", gridcolor: GRID, zerolinecolor: "#c5ccd6", linecolor: "#c5ccd6",
    exponentformat: "power", minexponent: 4, hoverformat: ".6~g", automargin: true, ...more,
  };
}

function colourBar(label, more = {}) {
  const title = { text: literal(label), side: "right" };
  return { title, thickness: 10, outlinewidth: 0, xpad: 4, exponentformat: "power", minexponent: 4, ...more };
}

function draw(place, traces, layout, config = {}) {
  const usual = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: SOFT },
    margin: { l: 8, r: 8, t: 8, b: 8 }, showlegend: false, hovermode: "closest",
    paper_bgcolor: "rgba(0, 0, 0, 0)", plot_bgcolor: "rgba(0, 0, 0, 0)",
    hoverlabel: { bgcolor: "white", bordercolor: "#c5ccd6", font: { color: INK } },
  };
  const { height, ...rest } = layout;
  place.style.height = `${height}px`;
  const options = { responsive: true, displaylogo: false, displayModeBar: false, ...config };
  return Plotly.react(place, traces, { ...usual, ...rest }, options);
}

const line = (x, y, more = {}) => ({ x, y, mode: "lines", line: { color: FIT, width: 2 }, hoverinfo: "x+y", ...more });

function dots(x, y, marker = {}, more = {}) {
  const size = x.length > 1000 ? 3 : x.length > 100 ? 4.5 : 7;
  return { x, y, mode: "markers", marker: { color: INK, opacity: 0.75, size, ...marker }, hoverinfo: "x+y", ...more };
}

function band(x, lower, upper, more = {}) {
  const at = [...x.keys()].filter((k) => Number.isFinite(lower[k] + upper[k])), back = [...at].reverse();
  return {
    x: [...at, ...back].map((k) => x[k]), y: [...at.map((k) => lower[k]), ...back.map((k) => upper[k])],
    mode: "none", fill: "toself", fillcolor: BAND, hoverinfo: "skip", ...more,
  };
}
