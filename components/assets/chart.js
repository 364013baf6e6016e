// Draws every `.chart` element from its data-chart attribute, in the dashboard and in report.html.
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
  const HEADING_PX = 36;
  const INDENT = "\u2007".repeat(3); // as wide as three digits
  const ruler = document.createElement("canvas").getContext("2d");
  let webgl;

  atlas.textWidth = function (text, font) {
    ruler.font = font;
    return ruler.measureText(text).width;
  };

  function traces(chart, vector) {
    return structuredClone(chart.data).map((trace) => {
      if (trace.type === "scattergl") {
        webgl ??= Boolean(document.createElement("canvas").getContext("webgl"));
        if (vector || !webgl) trace.type = "scatter";
      }
      const { rows, columns, names } = trace.meta || {};
      if (rows) {
        trace.customdata = rows.map((row) => columns.map(() => row));
        trace.text = rows.map(() => columns);
      }
      if (names) trace.hovertext = names.map((name, row) => trace.z[row].map(() => name));
      return trace;
    });
  }

  // Sizes ticks to their cells. Where that is too small to read, every other label moves to the twin axis
  // or, on an axis of short numbers, to a second column.
  function fitTicks(plot, chart) {
    const update = {};
    for (const [name, twin] of chart.dense) {
      const { tickvals, ticktext } = chart.layout[name];
      const cell = plot._fullLayout[name]._length / tickvals.length;
      const staggered = cell < LEGIBLE_PX - 1 && (twin || (name.startsWith("y") && ticktext.every((t) => t.length < 4)));
      const size = Math.min(LARGEST_TICK_PX, staggered ? 1.75 * cell : 1.05 * cell);
      update[`${name}.tickfont.size`] = size;
      if (staggered && twin) {
        [name, twin].forEach((axis, side) => {
          update[`${axis}.tickvals`] = tickvals.filter((_, i) => i % 2 === side);
          update[`${axis}.ticktext`] = ticktext.filter((_, i) => i % 2 === side);
        });
        Object.assign(update, { [`${twin}.tickfont.size`]: size, [`${twin}.showticklabels`]: true });
        // The half's heading stands between the clade bar and these labels, whatever the plot's height.
        const room = (1 - plot._fullLayout.yaxis.domain[1]) * plot._fullLayout._size.h;
        update[`${twin}.ticklabelstandoff`] = Math.max(0, Math.round(HEADING_PX - room));
      } else if (staggered) {
        update[`${name}.ticktext`] = ticktext.map((text, i) => (i % 2 ? text + INDENT : text));
      }
    }
    return update;
  }

  // Gives each label the first free spot around its point, and leaves out those that find none.
  function placeLabels(plot, chart) {
    const { xaxis, yaxis, font } = plot._fullLayout;
    const points = chart.labels.map((label) => [xaxis.d2p(label.x), yaxis.d2p(label.y)]);
    const taken = points.map(([x, y]) => [x - 3, y - 3, x + 3, y + 3]);
    const placed = [];
    chart.labels.forEach((label, i) => {
      const half = atlas.textWidth(label.text, `italic 12px ${font.family}`) / 2 + 1;
      for (const [dx, dy] of [[0, -12], [half + 6, 0], [-half - 6, 0], [half, -12], [-half, -12], [0, 12]]) {
        const [x, y] = [points[i][0] + dx, points[i][1] + dy];
        const box = [x - half, y - 7, x + half, y + 7];
        const inside = box[0] > 0 && box[1] > 0 && box[2] < xaxis._length && box[3] < yaxis._length;
        if (inside && taken.every((b) => b[2] < box[0] || box[2] < b[0] || b[3] < box[1] || box[3] < b[1])) {
          taken.push(box);
          placed.push({ ...label, xshift: dx, yshift: -dy, showarrow: false, font: { size: 12, style: "italic" } });
          break;
        }
      }
    });
    return { annotations: [...(chart.layout.annotations || []), ...placed] };
  }

  atlas.draw = async function (plot, chart, width, height, vector = false) {
    const layout = { ...structuredClone(chart.layout), width, height };
    // Start small, so that the first pass does not hand the plot's room to the margins.
    for (const [name] of chart.dense) layout[name].tickfont = { size: LEGIBLE_PX };
    await Plotly.react(plot, traces(chart, vector), layout, CONFIG);
    if (chart.dense.length) await Plotly.relayout(plot, fitTicks(plot, chart));
    if (chart.labels.length) await Plotly.relayout(plot, placeLabels(plot, chart));
  };

  function add(parent, tag, className, text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
  }

  function addButtons(bar, chart) {
    for (const [label, [hint, action]] of Object.entries(atlas.exports)) {
      const button = add(bar, "button", "chart-button", label);
      button.title = hint;
      button.onclick = async () => {
        button.disabled = true;
        status.textContent = "";
        try {
          status.textContent = (await action(chart)) || "";
        } catch (error) {
          status.textContent = `${label} failed: ${error.message}`;
        }
        button.disabled = false;
      };
    }
    const status = add(bar, "span", "chart-status");
    status.role = "status";
  }

  // Clicks and selections go to the Dash stores that the element names, as the points' customdata.
  function listen(element, plot) {
    const { click, select, zoom } = element.dataset;
    const send = (store, points) => dash_clientside.set_props(store, { data: { points, at: Date.now() } });
    const value = (point) => (point.data.meta?.pairs ? [point.customdata, point.text] : point.customdata);
    const values = (event) => event.points.map(value).filter((own) => own !== undefined);
    if (zoom && plot.layout.meta) {
      // A region's x axis counts bins. Zooming asks the server for finer ones.
      const { chrom, origin, width } = plot.layout.meta;
      plot.on("plotly_relayout", (event) => {
        const ends = [0, 1].map((end) => origin + width * (event[`xaxis.range[${end}]`] + 0.5));
        if (ends.every(Number.isFinite)) send(zoom, [chrom, ...ends]);
      });
    }
    if (click) plot.on("plotly_click", (event) => values(event).length && send(click, values(event)));
    if (select) {
      plot.on("plotly_selected", (event) => (event?.range || event?.lassoPoints) && send(select, values(event)));
      plot.on("plotly_deselect", () => send(select, null));
    }
  }

  const mounted = new Map();
  let queue = Promise.resolve();

  // One chart at a time, with a pause after each, so that the first shows while the rest are drawn.
  function enqueue(draw) {
    queue = queue.then(draw).catch(reportError).then(() => new Promise((done) => setTimeout(done, 20)));
  }

  function unmount(element) {
    const { plot, watcher } = mounted.get(element);
    watcher.disconnect();
    Plotly.purge(plot);
    mounted.delete(element);
  }

  function mount(element) {
    const source = element.dataset.chart;
    if (mounted.get(element)?.source === source) return;
    if (mounted.has(element)) unmount(element);
    const chart = JSON.parse(source);
    element.replaceChildren();
    element.classList.remove("drawn");
    const title = add(element, "h3", "chart-title", chart.title);
    if (chart.flag) add(title, "span", "chart-flag", chart.flag);
    const plot = add(element, "div", "chart-plot");
    plot.style.height = `${chart.height}px`;
    add(element, "p", "chart-footnote", chart.footnote);
    addButtons(add(element, "div", "chart-buttons"), chart);

    let width = 0;
    const redraw = async () => {
      if (mounted.get(element)?.plot !== plot || !plot.clientWidth || plot.clientWidth === width) return;
      const first = !width;
      await atlas.draw(plot, chart, (width = plot.clientWidth), chart.height);
      if (mounted.get(element)?.plot !== plot) return;
      if (first) listen(element, plot);
      element.classList.add("drawn");
    };
    const watcher = new ResizeObserver(() => enqueue(redraw));
    mounted.set(element, { source, plot, watcher });
    watcher.observe(plot);
  }

  function scan() {
    for (const element of mounted.keys()) if (!element.isConnected || !element.dataset.chart) unmount(element);
    document.querySelectorAll("[data-chart]").forEach(mount);
  }

  new MutationObserver(scan).observe(document, { childList: true, subtree: true, attributeFilter: ["data-chart"] });
})(window.atlas);
