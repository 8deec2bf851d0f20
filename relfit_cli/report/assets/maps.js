// One slice of every parametric map. A voxel is a byte: a step of its colour scale, or a status.

const EMPTY = 255;

function rowsOf(slice, k, decode) {
  const { across, up, codes } = slice, first = k * across.count * up.count;
  return Array.from({ length: up.count }, (_, row) => {
    const bytes = codes.subarray(first + row * across.count, first + (row + 1) * across.count);
    return Array.from(bytes, (code) => (code === EMPTY ? null : decode(code)));
  });
}

function statusMap(slice, k) {
  const names = DATA.statuses, steps = names.length;
  return {
    z: rowsOf(slice, k, (code) => code), text: rowsOf(slice, k, (code) => names[code]), zmin: -0.5, zmax: steps - 0.5,
    colorscale: names.flatMap((name, step) => [[step / steps, colour(name)], [(step + 1) / steps, colour(name)]]),
    showscale: false, hovertemplate: "%{x}, %{y}: %{text}<extra></extra>",
  };
}

function valueMap(slice, k, { low, high }) {
  const z = rowsOf(slice, k, (code) => low + ((high - low) * code) / (EMPTY - 1));
  const text = rowsOf(slice, k, (code) => (code === 0 ? "≤" : code === EMPTY - 1 ? "≥" : "≈"));
  return {
    z, text, zmin: low, zmax: high, colorscale: "Viridis", colorbar: colourBar("", { nticks: 5, ypad: 2 }),
    hovertemplate: "%{x}, %{y}: %{text} %{z:.3~g}<extra></extra>",
  };
}

async function drawMaps() {
  const { quantities, slices } = DATA.maps, slice = slices[$("slice").value], { across, up } = slice, grid = $("map-grid");
  $("slice-label").textContent = slice.label;
  if (!grid.children.length) for (const { label } of quantities) figure(grid, label, label === "status" ? "coloured as at the top" : "");
  const plain = { showgrid: false, zeroline: false, constrain: "domain", nticks: 4, automargin: false };
  await Promise.all(quantities.map((quantity, k) => {
    const image = {
      type: "heatmap", x0: across.first, dx: across.step, y0: up.first, dy: up.step, hoverongaps: false,
      ...("low" in quantity ? valueMap(slice, k, quantity) : statusMap(slice, k)),
    };
    return draw(grid.children[k].lastChild, [image], {
      height: 186, margin: { l: 38, r: 50, t: 6, b: 36 },
      xaxis: axis(across.label, plain), yaxis: axis(up.label, { ...plain, scaleanchor: "x", scaleratio: slice.aspect }),
    });
  }));
}
