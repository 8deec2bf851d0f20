// A curve with its fit, over one predictor or two.

const TOOLS = { displayModeBar: "hover", modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };

function fitLine(view, more) {
  const { x, fitted } = view.smooth ?? view;
  return line(x, fitted, { connectgaps: !view.smooth, ...more });
}

// A band can be far wider than the data, and must not set the axis.
function dataRange(view) {
  const values = [...view.observed, ...view.fitted, ...(view.smooth?.fitted ?? [])];
  const low = quantile(values, 0), high = quantile(values, 1), margin = 0.08 * (high - low);
  return margin > 0 ? { range: [low - margin, high + margin] } : {};
}

function drawCurve(place, view, scales) {
  const fitted = finite(view.fitted).length > 0;
  const traces = [dots(view.x, view.observed, {}, { name: "data", meta: "data" })];
  if (fitted) {
    traces.push(
      fitLine(view, { name: "fit", meta: "fit" }),
      dots(view.x, minus(view.observed, view.fitted), { color: SOFT }, { yaxis: "y2", showlegend: false }),
    );
  }
  if (view.smooth) traces.unshift(band(view.smooth.x, view.smooth.lower, view.smooth.upper, { name: "95% band" }));
  const yScale = scales.logY ? { type: "log" } : dataRange(view);
  return draw(place, traces, {
    height: 400, showlegend: fitted, margin: { l: 8, r: 8, t: 26, b: 8 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: axis(view.x_label, { type: scales.logX ? "log" : "linear", anchor: fitted ? "y2" : "y", zeroline: false }),
    yaxis: axis(view.y_label, { domain: [fitted ? 0.3 : 0, 1], ...yScale }),
    yaxis2: axis(withUnit("residual", view.unit), { domain: [0, 0.24], nticks: 5 }),
  }, TOOLS);
}

function drawField(place, view) {
  const [across, up] = view.axes, residual = minus(view.observed, view.fitted);
  const size = Math.max(3, Math.min(22, 210 / Math.sqrt(residual.length)));
  const panels = [["data", view.observed], ["fit", view.fitted], ["residual", residual]];
  const layout = {
    height: 400, margin: { l: 8, r: 8, t: 28, b: 8 }, annotations: [], yaxis: axis(up.label),
    coloraxis: {
      colorscale: "Viridis",
      colorbar: colourBar("", { orientation: "h", x: 0.33, len: 0.64, y: -0.18, yanchor: "top" }),
    },
    coloraxis2: {
      colorscale: DIVERGING, cmid: 0,
      colorbar: colourBar("", { orientation: "h", x: 0.84, len: 0.32, y: -0.18, yanchor: "top" }),
    },
  };
  const traces = panels.map(([name, values], k) => {
    const suffix = k ? k + 1 : "", left = k * 0.34;
    layout[`xaxis${suffix}`] = axis(across.label, { domain: [left, left + 0.32] });
    layout.annotations.push({
      text: literal(withUnit(name, view.unit)), showarrow: false,
      xref: "paper", yref: "paper", x: left + 0.16, xanchor: "center", y: 1, yanchor: "bottom",
    });
    const marker = { color: values, coloraxis: k < 2 ? "coloraxis" : "coloraxis2", symbol: "square", size, opacity: 1 };
    const hovertemplate = "%{x}, %{y}: %{marker.color:.5~g}<extra></extra>";
    return dots(across.values, up.values, marker, { xaxis: `x${suffix}`, meta: name, hovertemplate });
  });
  return draw(place, traces, layout, TOOLS);
}

function drawThumbnail(place, view) {
  const x = view.x ?? [...view.observed.keys()];
  const traces = [dots(x, view.observed, { size: x.length > 100 ? 2 : 4 }), fitLine({ x, ...view })];
  return draw(place, traces, {
    height: 84, margin: { l: 0, r: 0, t: 4, b: 2 },
    xaxis: { visible: false, type: view.log_x ? "log" : "linear" }, yaxis: { visible: false },
  }, { staticPlot: true });
}
