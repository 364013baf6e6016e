// Makes a card of every `.chart` element's data-chart attribute, in the dashboard and in report.html.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const add = (atlas.add = function (parent, tag, className, textContent = "", properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }, properties));
  });

  // `actions` are by label: a hint, and a function that may return a message.
  atlas.addButtons = function (parent, actions, subject) {
    const bar = add(parent, "div", "chart-buttons");
    for (const [label, [title, action]] of Object.entries(actions)) {
      const button = add(bar, "button", "chart-button", label, { title, type: "button" });
      button.onclick = async ({ detail: clicksInARow }) => {
        // Not `disabled`, which would take the keyboard's focus away.
        if (button.ariaDisabled || clicksInARow > 1) return;
        button.ariaDisabled = "true";
        status.textContent = "";
        try {
          status.textContent = (await action(subject, status)) || "";
        } catch (error) {
          status.textContent = `${label} failed: ${error.message}`;
        }
        button.ariaDisabled = null;
      };
    }
    const status = add(bar, "span", "chart-status", "", { role: "status" });
    return bar;
  };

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
    plot.on("plotly_click", ({ points: [point] }) => {
      const field = point.data.meta?.genes;
      if (field) atlas.openGene?.(point[field]); // a report has no other pages
    });
    if (click) plot.on("plotly_click", (event) => values(event).length && send(click, values(event)));
    const opens = plot.layout.meta?.opens;
    if (click && opens) {
      // A column's label opens or closes its clade, as the bar above it does. Plotly has no event for labels.
      for (const axis of Object.keys(opens)) plot.classList.add(`opens-${axis}`);
      plot.addEventListener("click", ({ target }) => {
        const [, axis] = target.closest("[class$=tick]")?.classList[0].match(/^(x\d*)tick$/) || [];
        const clade = opens[axis]?.[target.closest("text")?.__data__.x];
        if (clade) send(click, [{ clade }]);
      });
    }
    if (select) {
      plot.on("plotly_selected", (event) => (event?.range || event?.lassoPoints) && send(select, values(event)));
      plot.on("plotly_deselect", () => send(select, null));
    }
  }

  // Gives `chart`, which is what gets exported, the zoom, the hidden series and the selection of the plot.
  // `drawn` is the chart as it came.
  function copyView(plot, drawn, chart) {
    for (const [name, { range, autorange }] of Object.entries(plot.layout)) {
      if (!/^[xy]axis\d*$/.test(name)) continue;
      const zoom = range && !autorange ? { range: [...range], autorange: false } : {};
      chart.layout[name] = { ...drawn.layout[name], ...zoom };
    }
    chart.data.forEach((trace, i) => {
      const { visible, selectedpoints } = plot.data[i];
      Object.assign(trace, { visible, selectedpoints: selectedpoints && [...selectedpoints] });
    });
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
    if (chart.hint && element.dataset.click) add(title, "span", "chart-hint", chart.hint);
    const plot = add(add(element, "div", "chart-scroll"), "div", "chart-plot");
    plot.style.height = `${chart.height}px`;
    add(element, "p", "chart-footnote", chart.footnote);
    const buttons = atlas.addButtons(element, { ...atlas.exports, ...atlas.options, ...atlas.pinning }, chart);
    const drawn = JSON.parse(source);
    buttons.addEventListener("click", () => plot.data && copyView(plot, drawn, chart), true);

    let width = 0;
    const redraw = async () => {
      if (mounted.get(element)?.plot !== plot || !plot.clientWidth || plot.clientWidth === width) return;
      const first = !width;
      await atlas.draw(plot, drawn, (width = plot.clientWidth), chart.height);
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
