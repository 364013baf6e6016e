// Draws a chart with Plotly, and fits its labels to the room.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const CONFIG = {
    displaylogo: false,
    showSendToCloud: false,
    showTips: false,
    modeBarButtonsToRemove: ["toImage", "autoScale2d", "zoomIn2d", "zoomOut2d"],
  };
  const LEGIBLE_PX = 9;
  const LARGEST_TICK_PX = 13;
  const NARROWEST_LABELLED_PX = 6;
  const INDENT = "\u2007".repeat(3); // as wide as three digits
  const ruler = document.createElement("canvas").getContext("2d");
  let webgl;

  atlas.textWidth = function (text, font) {
    ruler.font = font;
    return ruler.measureText(text).width;
  };

  atlas.channels = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));

  function inkOn(ground) {
    const [red, green, blue] = atlas.channels(ground);
    return 0.3 * red + 0.59 * green + 0.11 * blue > 128 ? "#1c2530" : "#ffffff";
  }

  function traces(chart, vector) {
    return structuredClone(chart.data).map((trace) => {
      if (trace.type === "scattergl") {
        webgl ??= Boolean(document.createElement("canvas").getContext("webgl"));
        if (vector || !webgl) trace.type = "scatter";
      }
      const { rows, columns, titles, names, groundcolors } = trace.meta || {};
      if (groundcolors) trace.textfont = { size: 11, color: groundcolors.map(inkOn) };
      if (rows) {
        trace.customdata = rows.map((row) => columns.map(() => row));
        trace.text = rows.map(() => columns);
      }
      if (titles) trace.text = titles.map((title) => columns.map((column) => `<b>${title}</b><br>${column}`));
      if (names) trace.hovertext = names.map((name, row) => trace.z[row].map(() => name));
      return trace;
    });
  }

  // Sizes ticks to their cells. Rows of short numbers that would be too small to read stand in two columns.
  // Columns that narrow lose some of their labels on a page, where a hover names each, but none in an export.
  function fitTicks(plot, chart, vector) {
    const update = {};
    const short = (text) => text.replace(/<[^>]*>/g, "").length < 4;
    for (const [name] of chart.dense) {
      const { tickvals, ticktext } = chart.layout[name];
      const cell = plot._fullLayout[name]._length / tickvals.length;
      let size = 1.05 * cell;
      if (name.startsWith("y") && cell < LEGIBLE_PX - 1 && ticktext.every(short)) {
        size = 2.1 * cell;
        update[`${name}.ticktext`] = ticktext.map((text, i) => (i % 2 ? text + INDENT : text));
      } else if (name.startsWith("x") && cell < NARROWEST_LABELLED_PX && !vector) {
        const step = Math.ceil(LEGIBLE_PX / cell);
        size *= step;
        update[`${name}.ticktext`] = ticktext.map((text, i) => (i % step ? "" : text));
      }
      update[`${name}.tickfont.size`] = Math.min(LARGEST_TICK_PX, size);
    }
    return update;
  }

  const apart = (a, b) => a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1];
  const dot = ([x, y], radius) => [x - radius, y - radius, x + radius, y + radius];

  // What no label may cover, as boxes: the lines across the plot, and the points of traces that ask for it.
  function obstacles(chart, xaxis, yaxis) {
    const boxes = [];
    for (const { type, xref, yref, x0, y0 } of chart.layout.shapes || []) {
      if (type === "line" && xref === "paper" && !yref) boxes.push([0, yaxis.d2p(y0), xaxis._length, yaxis.d2p(y0)]);
      if (type === "line" && yref === "paper" && !xref) boxes.push([xaxis.d2p(x0), 0, xaxis.d2p(x0), yaxis._length]);
    }
    for (const { x, y, meta } of chart.data) {
      if (meta?.uncovered) x.forEach((along, i) => boxes.push(dot([xaxis.d2p(along), yaxis.d2p(y[i])], 2)));
    }
    return boxes;
  }

  // The line from a point to a label that stands off, as a row of small boxes.
  function leaderTo([x, y], [dx, dy]) {
    const steps = Math.ceil(Math.hypot(dx, dy) / 4);
    return Array.from({ length: steps }, (_, n) => dot([x + (dx * n) / steps, y + (dy * n) / steps], 1));
  }

  // Gives each label the first free spot around its point. One that finds none is left out, unless it is `chosen`
  // or may have a `leader`: those look further off.
  function placeLabels(plot, chart) {
    const { xaxis, yaxis, font } = plot._fullLayout;
    const points = chart.labels.map((label) => [xaxis.d2p(label.x), yaxis.d2p(label.y)]);
    const taken = [...points.map((point) => dot(point, 3)), ...obstacles(chart, xaxis, yaxis)];
    const written = [];
    const placed = [];
    chart.labels.forEach((label, i) => {
      const { text, chosen, stem, leader, color } = label;
      const weight = chosen || leader ? 700 : 400;
      const style = { size: chosen ? 14 : 12, style: stem ? "normal" : "italic", weight, color };
      const half = atlas.textWidth(text, `${style.style} ${style.weight} ${style.size}px ${font.family}`) / 2 + 1;
      const [gap, tall] = [chosen ? 9 : 6, style.size / 2 + 1];
      const around = [[0, -2 * gap], [half + gap, 0], [-half - gap, 0], [half, -2 * gap], [-half, -2 * gap], [0, 2 * gap]];
      // A lollipop's label goes beyond its head, whether its stem points up (1) or down (-1).
      const near = stem ? [0, half / 3, -half / 3].map((dx) => [dx, -14 * stem]) : around;
      const turns = Array.from({ length: chosen || leader ? 192 : 0 }, (_, n) => [(n * Math.PI) / 6, 26 + n]);
      const far = turns.map(([angle, reach]) => [(reach + half) * Math.sin(angle), -reach * Math.cos(angle)]);
      // Among many points, only a line tells which one a label names.
      const isCrowded = leader && taken.filter((b) => !apart(b, dot(points[i], half + 12))).length > 2;
      for (const spot of isCrowded ? far : [...near, ...far]) {
        const [dx, dy] = spot;
        const [x, y] = [points[i][0] + dx, points[i][1] + dy];
        const box = [x - half, y - tall, x + half, y + tall];
        const inside = box[0] > 0 && box[1] > 0 && box[2] < xaxis._length && box[3] < yaxis._length;
        if (!inside || !taken.every((b) => apart(b, box))) continue;
        const isNear = near.includes(spot);
        const line = isNear ? [] : leaderTo(points[i], spot);
        if (!line.every((step) => written.every((b) => apart(b, step)))) continue;
        taken.push(box, ...line);
        written.push(box);
        const place = isNear
          ? { xshift: dx, yshift: -dy, showarrow: false }
          : { ax: dx, ay: dy, arrowwidth: 1, arrowhead: 0, arrowcolor: color || font.color, standoff: chosen ? 6 : 3 };
        const ground = chosen || stem ? { bgcolor: plot._fullLayout.paper_bgcolor } : {};
        const at = { x: xaxis.d2r(label.x), y: yaxis.d2r(label.y) };
        placed.push({ ...at, text, font: style, borderpad: 0, ...place, ...ground });
        break;
      }
    });
    return { annotations: [...(chart.layout.annotations || []), ...placed] };
  }

  atlas.draw = async function (plot, chart, width, height, vector = false) {
    const layout = { ...structuredClone(chart.layout), width, height };
    // Start small, so that the first pass does not hand the plot's room to the margins.
    for (const [name] of chart.dense) layout[name].tickfont = { size: LEGIBLE_PX };
    await Plotly.react(plot, traces(chart, vector), layout, CONFIG);
    if (chart.dense.length) await Plotly.relayout(plot, fitTicks(plot, chart, vector));
    if (chart.labels.length) await Plotly.relayout(plot, placeLabels(plot, chart));
  };
})(window.atlas);
