// A chart as a slide with its title and footnote. Nothing leaves the browser.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const SVG = "http://www.w3.org/2000/svg";
  const SIZES = (atlas.SIZES = { "16:9": [1920, 1080], "4:3": [1664, 1248], "1:1": [1440, 1440], "3:4": [1248, 1664] });
  const [SHRINK, MOST_STEPS] = [1.15, 7];

  function node(parent, tag, attributes, text) {
    const element = parent.appendChild(parent.ownerDocument.createElementNS(SVG, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    if (text) element.textContent = text;
    return element;
  }

  const wrap = (text, font, width) => text.split("\n").flatMap((line) => wrapLine(line, font, width));

  function wrapLine(text, font, width) {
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
    const [start, end] = [first, second].map(atlas.channels);
    return `rgb(${start.map((own, i) => Math.round(own + ((share - from) / (to - from)) * (end[i] - own)))})`;
  }

  // Plotly draws a heatmap as a bitmap, which blurs when scaled and cannot be edited.
  function vectorCells(svg, plot) {
    const heatmaps = plot.data.filter(({ type, z }) => type === "heatmap" && z.flat().some((own) => own !== null));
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

  // The corners of a text, without the blank above and below its letters.
  function corners(text) {
    const [{ x, y, width: whole, height }, matrix] = [text.getBBox(), text.getScreenCTM()];
    const indented = text.textContent.indexOf("\u2007"); // a tick that was moved to a second column
    const width = indented > 0 ? text.getSubStringLength(0, indented) : whole;
    const blank = 0.2 * parseFloat(getComputedStyle(text).fontSize);
    const [top, bottom] = [y + blank, y + height - blank];
    const points = [[x, top], [x + width, top], [x + width, bottom], [x, bottom]];
    return points.map((point) => new DOMPoint(...point).matrixTransform(matrix));
  }

  function apart(first, second) {
    return [1, 3].some((corner) => {
      const [dx, dy] = [first[corner].x - first[0].x, first[corner].y - first[0].y];
      const [a, b] = [first, second].map((points) => points.map(({ x, y }) => x * dx + y * dy));
      return Math.max(...a) <= Math.min(...b) || Math.max(...b) <= Math.min(...a);
    });
  }

  // The texts of a drawn element that leave it or overlap another.
  atlas.crowded = function (element) {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const texts = [...element.querySelectorAll("text")].filter((own) => own.textContent.trim() && own.getBBox().width);
    const boxes = texts.map(corners);
    const outside = ({ x, y }) => x < left - 1 || x > right + 1 || y < top - 1 || y > bottom + 1;
    const hits = (box, i) => boxes.slice(0, i).some((other) => !apart(box, other) && !apart(other, box));
    return texts.filter((_, i) => boxes[i].some(outside) || hits(boxes[i], i)).map((own) => own.textContent);
  };

  async function figureOf(chart, width, height) {
    const plot = document.body.appendChild(document.createElement("div"));
    plot.style.cssText = "position: fixed; left: -10000px; top: 0";
    try {
      await atlas.draw(plot, chart, width, height, true);
      const { w, h } = plot._fullLayout._size;
      const faults = atlas.crowded(plot).length + (w < 0.25 * width) + (h < 0.35 * height);
      const figure = new DOMParser().parseFromString(Plotly.Snapshot.toSVG(plot), "image/svg+xml").documentElement;
      vectorCells(figure, plot);
      // Plotly's whiskers would stay hairlines at the slide's size.
      for (const path of figure.querySelectorAll("path")) path.style.removeProperty("vector-effect");
      return { figure, faults };
    } finally {
      Plotly.purge(plot);
      plot.remove();
    }
  }

  // `zoom` enlarges the canvas, so the type is smaller on the slide.
  async function compose(chart, { size, scale, dark }, zoom) {
    const [width, height] = SIZES[size].map((side) => (side * zoom) / scale / 2);
    const { family, color } = chart.layout.template.layout.font;
    const [pad, large, small] = [20 * zoom, 22 * zoom ** 0.8, 12 * zoom ** 0.6];
    const flagWidth = chart.flag ? atlas.textWidth(chart.flag, `bold ${1.2 * small}px ${family}`) + pad : 0;
    const title = wrap(chart.title, `bold ${large}px ${family}`, width - 2 * pad - flagWidth);
    const note = chart.note?.trim() ? wrap(chart.note.trim(), `${0.72 * large}px ${family}`, width - 2 * pad) : [];
    const footnote = wrap(chart.footnote, `${small}px ${family}`, width - 2 * pad);
    const below = 0.7 * pad + 1.25 * large * title.length;
    const top = below + 0.92 * large * note.length + 4 * Boolean(note.length);
    const bottom = height - 0.6 * pad - 1.3 * small * footnote.length;
    if (bottom - top < 0.3 * height) return { faults: Infinity };
    const { figure, faults } = await figureOf(chart, width - 2 * pad, bottom - top - 4);

    const shade = dark ? atlas.darken : (colour) => colour;
    const svg = document.implementation.createDocument(SVG, "svg").documentElement;
    const root = { width: SIZES[size][0], height: SIZES[size][1], viewBox: `0 0 ${width} ${height}` };
    for (const [name, value] of Object.entries({ ...root, "font-family": family })) svg.setAttribute(name, value);
    node(svg, "rect", { width, height, fill: shade("#ffffff") });
    node(svg, "g", { transform: `translate(${pad} ${top})` }).append(...figure.childNodes);
    const write = (lines, y, px, style) =>
      lines.forEach((line, i) => node(svg, "text", { x: pad, y: y + 1.27 * px * i, "font-size": px, ...style }, line));
    write(title, 0.6 * pad + large, large, { fill: color, "font-weight": "bold" });
    write(note, below + 0.7 * large, 0.72 * large, { fill: color });
    write(footnote, bottom + small, small, { fill: shade("#56616e") });
    const flag = { x: width - pad, fill: shade("#a33c00"), "font-weight": "bold", "text-anchor": "end" };
    if (chart.flag) write([chart.flag], 0.6 * pad + large, 1.2 * small, flag);

    // For a deck, which sets the same words as text of its own.
    const box = (x, y, wide, high) => [x / width, y / height, wide / width, high / height];
    const text = (role, words, place, px, colour) => ({ role, words, box: box(...place), size: px / height, colour });
    const across = width - 2 * pad;
    const texts = [
      text("title", chart.title, [pad, 0.6 * pad, across - flagWidth, below - 0.6 * pad], large, color),
      text("note", chart.note?.trim(), [pad, below, across, top - below], 0.72 * large, color),
      text("footnote", chart.footnote, [pad, bottom, across, height - bottom], small, shade("#56616e")),
      text("flag", chart.flag, [width - pad - flagWidth, 0.8 * pad, flagWidth, large], 1.2 * small, flag.fill),
    ].filter(({ words }) => words);
    const picture = box(pad, top, across, bottom - top - 2);
    return { svg, faults, arrangement: { background: shade("#ffffff"), picture, texts } };
  }

  // By former symbol, today's. A report has no server to ask.
  async function currentSymbols(highlight) {
    if (!highlight || !atlas.root) return {};
    const request = { method: "POST", body: highlight.toUpperCase().replace(/[,;]/g, " ") };
    return fetch(`${atlas.root()}symbols`, request).then((answer) => answer.json()).catch(() => ({}));
  }

  // The image as an SVG blob, and what the user should know of it. The type shrinks until every label fits.
  atlas.slide = async function (given, style = atlas.style()) {
    const { chart, absent } = atlas.restyle(given, style.dark, await currentSymbols(given.highlight));
    // Rows may stand closer than on the page, but a heatmap's cells, and boxes that hold text, need their height.
    const needed = chart.height * (chart.dense.length || chart.layout.uniformtext ? 1 : 0.8) + 60;
    const zoom = Math.min(1.9, Math.max(1, needed / (SIZES[style.size][1] / 2 - 40)));
    let best = { faults: Infinity };
    for (let step = 0; step < MOST_STEPS && best.faults; step++) {
      const made = await compose(chart, style, zoom * SHRINK ** step);
      if (made.faults < best.faults) best = { ...made, step };
    }
    if (!best.svg) throw new Error("the title and note leave no room for the figure. Shorten them.");
    const remarks = [
      absent.length ? `Not in this figure: ${absent.join(", ")}.` : "",
      best.faults ? "Some labels do not fit. Try a smaller type or a wider size." : "",
      best.step && style.scale > 1 && !best.faults ? "The type was reduced to fit." : "",
    ];
    // XML cannot hold control characters, which a file's name or a pasted title can.
    const xml = new XMLSerializer().serializeToString(best.svg).replace(/[\0-\x08\x0b-\x1f]/g, " ");
    const svg = new Blob([xml], { type: "image/svg+xml" });
    return { svg, remark: remarks.join(" ").trim(), arrangement: best.arrangement };
  };

  // `part` is what to keep of the image: left, top, width and height, as fractions.
  atlas.png = async function (svg, part = [0, 0, 1, 1]) {
    const image = new Image();
    image.src = URL.createObjectURL(svg);
    await image.decode();
    const whole = [2 * image.width, 2 * image.height];
    const [left, top, width, height] = part.map((fraction, i) => Math.round(fraction * whole[i % 2]));
    const canvas = new OffscreenCanvas(width, height);
    canvas.getContext("2d").drawImage(image, -left, -top, ...whole);
    URL.revokeObjectURL(image.src);
    return canvas.convertToBlob({ type: "image/png" });
  };

  atlas.save = function (blob, name) {
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  };

  async function saveImage(chart, extension) {
    const { svg, remark } = await atlas.slide(chart);
    atlas.save(extension === "png" ? await atlas.png(svg) : svg, `${chart.name}.${extension}`);
    return remark;
  }

  async function copy(chart) {
    if (!navigator.clipboard) throw new Error("the browser allows it only on localhost or over HTTPS. Use PNG.");
    const png = atlas.slide(chart).then(({ svg }) => atlas.png(svg));
    await navigator.clipboard.write([new ClipboardItem({ "image/png": png })]);
    return "Copied";
  }

  atlas.exports = {
    PNG: ["Save as an image for a slide", (chart) => saveImage(chart, "png")],
    SVG: ["Save as vector graphics", (chart) => saveImage(chart, "svg")],
    Copy: ["Copy the image to the clipboard", copy],
    TSV: ["Save the figure's data", (chart) => atlas.save(new Blob([chart.tsv]), `${chart.name}.tsv`)],
  };
})(window.atlas);
