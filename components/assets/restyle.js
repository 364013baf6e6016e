// A chart with some genes or states highlighted, and in dark colours.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const HIGHLIGHT = "#ffe119"; // no figure uses it, so it has one meaning
  const INK = "#1c2530";
  const LEAST_CHROMA = 40; // of 255; under it a colour is a grey
  const DARKEST = [20, 24, 31];
  const MOST_NAMES = 40;

  // Turns lightness over and keeps the hue, so that a scale and its legend still agree.
  atlas.darken = function (colour) {
    const hex = /^#[0-9a-f]{6}$/i.test(colour) && atlas.channels(colour);
    if (!hex) return colour;
    const shift = 255 - Math.max(...hex) - Math.min(...hex);
    const channels = hex.map((own, i) => Math.round(DARKEST[i] + (own + shift) * (1 - DARKEST[i] / 255)));
    return `#${channels.map((own) => own.toString(16).padStart(2, "0")).join("")}`;
  };

  function darkened(value, isColour) {
    if (Array.isArray(value)) return value.map((item) => darkened(item, isColour));
    if (typeof value === "string" && isColour) return atlas.darken(value);
    if (!value || typeof value !== "object") return value;
    return Object.fromEntries(Object.entries(value).map(([key, own]) => [key, darkened(own, key.includes("color"))]));
  }

  const brightness = (colour) => atlas.channels(colour).reduce((sum, part, i) => sum + part * [0.3, 0.59, 0.11][i], 0);

  // A pale curve would turn dark on the dark ground, so a hue keeps the brighter of its two shades.
  function visibleOnDark(colour) {
    if (!/^#[0-9a-f]{6}$/i.test(colour)) return colour;
    const parts = atlas.channels(colour);
    const turned = atlas.darken(colour);
    const hasHue = Math.max(...parts) - Math.min(...parts) >= LEAST_CHROMA;
    return hasHue && brightness(colour) > brightness(turned) ? colour : turned;
  }

  function inDark(chart) {
    const dark = darkened(chart, false);
    chart.data.forEach((trace, i) => {
      const strokes = trace.type.startsWith("scatter") ? ["line", "marker"] : [];
      for (const part of [...strokes, "error_x", "error_y"]) {
        // A whisker without a colour would take Plotly's dark grey.
        const colour = trace[part]?.color ?? (trace[part] && part.startsWith("error") ? INK : null);
        if (typeof colour === "string") dark.data[i][part].color = visibleOnDark(colour);
      }
    });
    return dark;
  }

  // The gene or state that a label begins with: "SCN2A, LoF", "← AXIN1" or "28 (B)".
  const subject = (label) => String(label ?? "").replace(/^← /, "").split(/,| \(| →/)[0].toUpperCase();

  function markPoints(chart, isWanted, bold) {
    const rings = [];
    for (const trace of chart.data.filter((own) => own.type.startsWith("scatter"))) {
      const names = [trace.customdata, trace.text].find((own) => Array.isArray(own) && typeof own[0] === "string");
      names?.forEach((text, i) => {
        if (!isWanted(text, false)) return;
        if (trace.mode === "text") names[i] = bold(text);
        else if (!trace.yaxis) rings.push({ x: trace.x[i], y: trace.y[i], text, chosen: true });
      });
    }
    const marker = { color: HIGHLIGHT, size: 11, line: { color: INK, width: 1.5 } };
    const [x, y] = ["x", "y"].map((side) => rings.map((ring) => ring[side]));
    if (rings.length) chart.data.push({ type: "scatter", mode: "markers", x, y, marker, showlegend: false });
    chart.labels = [...rings, ...chart.labels.filter((label) => !rings.some((ring) => ring.text === label.text))];
  }

  function markTicks(chart, isWanted, bold) {
    for (const [name, axis] of Object.entries(chart.layout)) {
      if (!axis?.ticktext || axis.overlaying || axis.showticklabels === false) continue;
      const [side, across] = name[0] === "x" ? "xy" : "yx";
      // Numbers are states only on an axis that lists them all.
      const ofStates = chart.dense.some(([own]) => own === name);
      axis.ticktext = axis.ticktext.map((text, i) => {
        if (!isWanted(text, ofStates)) return text;
        const band = { type: "rect", line: { color: INK, width: 1.5 }, fillcolor: `${HIGHLIGHT}30`, [`${side}ref`]: name.replace("axis", "") };
        Object.assign(band, { [`${side}0`]: axis.tickvals[i] - 0.5, [`${side}1`]: axis.tickvals[i] + 0.5 });
        Object.assign(band, { [`${across}ref`]: "paper", [`${across}0`]: 0, [`${across}1`]: 1 });
        (chart.layout.shapes ??= []).push(band);
        return bold(text);
      });
    }
  }

  // Also gives the names in `highlight` that the chart does not show. `current` has today's symbols, by former ones.
  atlas.restyle = function (given, dark, current = {}) {
    const chart = structuredClone(given);
    const typed = (chart.highlight || "").toUpperCase().replace(/\bSTATES? +/g, "").match(/[^\s,;]+/g) || [];
    const absent = new Set(typed);
    const wanted = new Map(); // from a figure's label to the name that was typed for it
    for (const name of typed.slice(0, MOST_NAMES)) wanted.set(name, name).set(current[name] ?? name, name);
    const isWanted = (label, numbers) => {
      const name = subject(label);
      const found = wanted.has(name) && (numbers || Number.isNaN(Number(name)));
      if (found) absent.delete(wanted.get(name));
      return found;
    };
    const bold = (text) => `<b>${text}</b>`;
    if (wanted.size) for (const mark of [markPoints, markTicks]) mark(chart, isWanted, bold);
    return { chart: dark ? inDark(chart) : chart, absent: [...absent] };
  };
})(window.atlas);
