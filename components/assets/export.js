// A chart as a 16:9 slide with its title and footnote. Nothing leaves the browser.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const SVG = "http://www.w3.org/2000/svg";
  const PNG_WIDTH = 3840;

  function node(parent, tag, attributes, text) {
    const element = parent.appendChild(parent.ownerDocument.createElementNS(SVG, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    if (text) element.textContent = text;
    return element;
  }

  function wrap(text, font, width) {
    const lines = [""];
    for (const word of text.match(/\S{1,60}/g) || []) {
      const longer = `${lines.at(-1)} ${word}`.trim();
      if (atlas.textWidth(longer, font) > width && lines.at(-1)) lines.push(word);
      else lines[lines.length - 1] = longer;
    }
    return lines;
  }

  function colourAt(scale, share) {
    const upper = Math.max(1, scale.findIndex(([stop]) => stop >= share));
    const [[from, first], [to, second]] = [scale[upper - 1], scale[upper]];
    const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
    const mix = (at) => channel(first, at) + ((share - from) / (to - from)) * (channel(second, at) - channel(first, at));
    return `rgb(${[1, 3, 5].map((at) => Math.round(mix(at)))})`;
  }

  // Plotly draws a heatmap as a bitmap, which blurs when scaled and cannot be edited.
  function vectorCells(svg, plot) {
    const heatmaps = plot.data.filter((trace) => trace.type === "heatmap");
    for (const trace of heatmaps) {
      const subplot = (trace.xaxis || "x") + (trace.yaxis || "y");
      const { xaxis, yaxis } = plot._fullLayout._plots[subplot];
      const paths = new Map();
      trace.z.forEach((row, i) =>
        row.forEach((z, j) => {
          if (z === null) return;
          const share = Math.min(1, Math.max(0, (z - trace.zmin) / (trace.zmax - trace.zmin)));
          const colour = colourAt(trace.colorscale, share);
          const [left, right] = [xaxis.l2p(j - 0.5), xaxis.l2p(j + 0.5)];
          const [top, bottom] = [yaxis.l2p(i - 0.5), yaxis.l2p(i + 0.5)];
          paths.set(colour, `${paths.get(colour) || ""}M${left} ${top}H${right}V${bottom}H${left}Z`);
        }),
      );
      const image = svg.querySelector(`.subplot.${subplot} .hm image`);
      const cells = node(image.parentNode, "g", { "shape-rendering": "crispEdges" });
      for (const [fill, d] of paths) node(cells, "path", { fill, d });
      image.replaceWith(cells);
    }
  }

  atlas.slide = async function (chart) {
    // A tall chart gets a larger canvas, so its type is smaller on the slide but no label is lost.
    const zoom = Math.min(1.9, Math.max(1, (chart.height + 60) / 500));
    const [width, height, pad] = [960 * zoom, 540 * zoom, 20 * zoom];
    const { family, color } = chart.layout.template.layout.font;
    const [large, small] = [22 * zoom ** 0.8, 12 * zoom ** 0.6];
    const flagWidth = chart.flag ? atlas.textWidth(chart.flag, `bold ${1.2 * small}px ${family}`) + pad : 0;
    const title = wrap(chart.title, `bold ${large}px ${family}`, width - 2 * pad - flagWidth);
    const footnote = wrap(chart.footnote, `${small}px ${family}`, width - 2 * pad);
    const top = 0.7 * pad + 1.25 * large * title.length;
    const bottom = height - 0.6 * pad - 1.3 * small * footnote.length;

    const plot = document.body.appendChild(document.createElement("div"));
    plot.style.cssText = "position: fixed; left: -10000px; top: 0";
    let figure;
    try {
      await atlas.draw(plot, chart, width - 2 * pad, bottom - top - 4, true);
      figure = new DOMParser().parseFromString(Plotly.Snapshot.toSVG(plot), "image/svg+xml").documentElement;
      vectorCells(figure, plot);
      // Plotly's whiskers would stay hairlines at the slide's size.
      for (const path of figure.querySelectorAll("path")) path.style.removeProperty("vector-effect");
    } finally {
      Plotly.purge(plot);
      plot.remove();
    }

    const svg = document.implementation.createDocument(SVG, "svg").documentElement;
    const root = { width: 1920, height: 1080, viewBox: `0 0 ${width} ${height}`, "font-family": family };
    for (const [name, value] of Object.entries(root)) svg.setAttribute(name, value);
    node(svg, "rect", { width, height, fill: "#ffffff" });
    node(svg, "g", { transform: `translate(${pad} ${top})` }).append(...figure.childNodes);
    const write = (lines, y, size, style) =>
      lines.forEach((line, i) => node(svg, "text", { x: pad, y: y + 1.27 * size * i, "font-size": size, ...style }, line));
    write(title, 0.6 * pad + large, large, { fill: color, "font-weight": "bold" });
    write(footnote, bottom + small, small, { fill: "#56616e" });
    const flag = { x: width - pad, fill: "#a33c00", "font-weight": "bold", "text-anchor": "end" };
    if (chart.flag) write([chart.flag], 0.6 * pad + large, 1.2 * small, flag);
    return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  };

  atlas.png = async function (chart) {
    const image = new Image();
    image.src = URL.createObjectURL(await atlas.slide(chart));
    await image.decode();
    const canvas = new OffscreenCanvas(PNG_WIDTH, (PNG_WIDTH * 9) / 16);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    return canvas.convertToBlob({ type: "image/png" });
  };

  function save(blob, name) {
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  async function copy(chart) {
    if (!navigator.clipboard) throw new Error("the browser allows it only on localhost or over HTTPS. Use PNG.");
    await navigator.clipboard.write([new ClipboardItem({ "image/png": atlas.png(chart) })]);
    return "Copied";
  }

  atlas.exports = {
    PNG: ["Save as a 16:9 slide", async (chart) => save(await atlas.png(chart), `${chart.name}.png`)],
    SVG: ["Save as vector graphics", async (chart) => save(await atlas.slide(chart), `${chart.name}.svg`)],
    Copy: ["Copy the slide to the clipboard", copy],
    TSV: ["Save the figure's data", (chart) => save(new Blob([chart.tsv]), `${chart.name}.tsv`)],
  };
})(window.atlas);
