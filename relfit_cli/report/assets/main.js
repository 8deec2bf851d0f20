// Draws the page from the top down, and lets the browser show each part before the next.

async function start() {
  const parts = [
    [DATA.views.length, startPicker], [DATA.maps, drawMaps], [DATA.residuals, drawResiduals],
    [$("histograms"), drawHistograms],
  ];
  for (const [present, drawPart] of parts) {
    if (present) await drawPart();
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "all";
}

$("slice")?.addEventListener("input", drawMaps);
for (const id of ["scaled", "raw"]) $(id)?.addEventListener("change", drawResiduals);
start();
