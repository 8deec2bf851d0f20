// A cloud's points, coloured by their distance to the fitted shape.

const OUTLINE = "rgba(28, 36, 48, 0.38)";

function cloudMarker(view, size) {
  if (!finite(view.distances).length) return { color: SOFT, size, opacity: 0.8 };
  // Outliers take the end colours, and leave the scale to the points on the shape.
  const limit = Math.min(reach(view.distances, 1), view.reach || Infinity);
  return {
    color: view.distances, colorscale: DIVERGING, cmin: -limit, cmax: limit, size, opacity: 1,
    colorbar: colourBar(view.distance_label, { len: 0.7 }),
  };
}

function drawFlatCloud(place, view) {
  const [x, y] = view.axes, hovertemplate = "%{x}, %{y}: %{marker.color:.4~g}<extra></extra>";
  const marker = cloudMarker(view, x.values.length > 1000 ? 4 : 7);
  const traces = [dots(x.values, y.values, marker, { meta: "data", ...(view.outline ? { hovertemplate } : {}) })];
  if (view.outline) traces.push(line(...view.outline, { meta: "fit", line: { color: INK, width: 1.2 }, hoverinfo: "skip" }));
  const layout = { height: 480, xaxis: axis(x.label), yaxis: axis(y.label, { scaleanchor: "x" }) };
  return draw(place, traces, layout, TOOLS);
}

// WebGL has seven digits, so map coordinates are drawn from a round number near them.
function originOf(values) {
  const low = quantile(values, 0), span = quantile(values, 1) - low, unit = 10 ** Math.ceil(Math.log10(span));
  return span > 0 && Math.abs(low) > 1000 * span ? Number((Math.round(low / unit) * unit).toPrecision(15)) : 0;
}

function drawCloud(place, view) {
  if (view.axes.length === 2) return drawFlatCloud(place, view);
  const count = view.distances.length, scene = { camera: { eye: { x: 1.5, y: 1.5, z: 0.55 }, center: { x: 0, y: 0, z: -0.2 } }, aspectratio: {} };
  const points = {
    type: "scatter3d", mode: "markers", meta: "data", marker: cloudMarker(view, count > 3000 ? 1.8 : count > 300 ? 2.8 : 4),
    hovertemplate: `%{x}, %{y}, %{z}${view.outline ? ": %{marker.color:.4~g}" : ""}<extra></extra>`,
  };
  const shape = { type: "scatter3d", mode: "lines", meta: "fit", line: { color: OUTLINE, width: 1.5 }, hoverinfo: "skip" };
  const spans = view.axes.map(({ values }) => quantile(values, 1) - quantile(values, 0));
  const size = Math.max(...spans) || 1;
  view.axes.forEach(({ label, values }, k) => {
    const name = "xyz"[k], origin = originOf(values), moved = (all) => all.map((value) => value - origin);
    points[name] = moved(values);
    shape[name] = moved(view.outline?.[k] ?? []);
    // A shape far larger than the part that was measured is cut off.
    const all = [...points[name], ...shape[name]];
    const low = Math.max(quantile(all, 0), quantile(points[name], 0) - size) - 0.04 * size;
    const high = Math.min(quantile(all, 1), quantile(points[name], 1) + size) + 0.04 * size;
    const title = origin ? `${label} ${origin > 0 ? "−" : "+"} ${Math.abs(origin)}` : label;
    scene.aspectratio[name] = high - low;
    scene[`${name}axis`] = {
      title: { text: literal(title) }, range: [low, high], gridcolor: "#dde2e9", zeroline: false,
      showspikes: false, nticks: 6, hoverformat: ".6~g",
    };
  });
  if (spans[2] < 0.3 * size) scene.camera = { eye: { x: 0.9, y: 0.9, z: 1.25 }, center: { x: 0, y: 0, z: -0.1 } };
  const longest = Math.max(...Object.values(scene.aspectratio));
  for (const name of "xyz") scene.aspectratio[name] *= 1.15 / longest;
  return draw(place, [points, shape], { height: 500, scene: { ...scene, aspectmode: "manual" } }, { scrollZoom: false,
    displayModeBar: "hover", modeBarButtons: [["zoom3d", "pan3d", "tableRotation", "resetCameraDefault3d", "toImage"]],
  });
}

// Seen along the axis on which the cloud is thinnest.
function drawCloudThumbnail(place, view) {
  const span = ({ values }) => quantile(values, 1) - quantile(values, 0);
  const [x, y] = [...view.axes].sort((one, other) => span(other) - span(one));
  const marker = { ...cloudMarker(view, 3), showscale: false, colorbar: undefined };
  return draw(place, [dots(x.values, y.values, marker)], {
    height: 84, margin: { l: 0, r: 0, t: 4, b: 2 }, xaxis: { visible: false }, yaxis: { visible: false, scaleanchor: "x" },
  }, { staticPlot: true });
}
