// The export dialog. Size, type and colours hold for every figure; title, note and highlights for one.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const KEY = "conatlas-export";
  const CHOICES = {
    size: ["Size", { "Slide, 16:9": "16:9", "Slide, 4:3": "4:3", Square: "1:1", "Portrait, 3:4": "3:4" }],
    scale: ["Type", { "80%": 0.8, "100%": 1, "120%": 1.2, "140%": 1.4 }],
    dark: ["Colours", { Light: false, Dark: true }],
  };
  const TEXTS = {
    title: ["Title", "input", { maxLength: 150 }],
    note: ["Note", "textarea", { maxLength: 400, rows: 3, placeholder: "Shown under the title" }],
    highlight: ["Highlight genes or states", "input", { maxLength: 400, placeholder: "SCN2A, CHD8 or 5, 28" }],
  };

  atlas.style = () => ({ size: "16:9", scale: 1, dark: false, ...JSON.parse(localStorage.getItem(KEY)) });

  atlas.addChoice = function (parent, key, changed) {
    const [label, values] = CHOICES[key];
    const select = atlas.add(atlas.add(parent, "label", "field", label), "select", "", "", { name: key });
    for (const [text, value] of Object.entries(values)) {
      atlas.add(select, "option", "", text, { selected: value === atlas.style()[key] });
    }
    select.onchange = () => {
      localStorage.setItem(KEY, JSON.stringify({ ...atlas.style(), [key]: values[select.value] }));
      changed();
    };
  };

  atlas.addTexts = function (parent, chart, changed) {
    for (const [key, [label, tag, properties]] of Object.entries(TEXTS)) {
      const own = { name: key, value: chart[key] || "", spellcheck: false, ...properties };
      const box = atlas.add(atlas.add(parent, "label", "field", label), tag, "", "", own);
      box.oninput = () => {
        chart[key] = box.value;
        changed();
      };
    }
  };

  let queue = Promise.resolve();

  // Adds a picture of the chart's export, and gives the function that brings it up to date.
  atlas.addPreview = function (parent, chart, style = atlas.style) {
    const frame = atlas.add(parent, "div", "preview");
    const image = atlas.add(frame, "img", "");
    const status = atlas.add(frame, "p", "chart-status", "", { role: "status" });
    let asked = 0;
    const draw = async (turn) => {
      if (turn !== asked || !frame.isConnected) return;
      const { svg, remark } = await atlas.slide(chart, style()).catch((error) => ({ remark: error.message }));
      URL.revokeObjectURL(image.src);
      if (svg) Object.assign(image, { src: URL.createObjectURL(svg), alt: chart.title });
      status.textContent = remark;
      frame.classList.toggle("busy", turn !== asked);
    };
    const update = (wait = 350) => {
      const turn = ++asked;
      frame.classList.add("busy");
      setTimeout(() => (queue = queue.then(() => draw(turn))), wait);
    };
    update(0);
    return update;
  };

  function open(chart) {
    const dialog = atlas.add(document.body, "dialog", "options", "", { ariaLabel: "Export options" });
    const update = atlas.addPreview(dialog, chart);
    const form = atlas.add(dialog, "div", "fields");
    const choices = atlas.add(form, "div", "choices");
    for (const key of Object.keys(CHOICES)) atlas.addChoice(choices, key, update);
    atlas.addTexts(form, chart, update);
    const { PNG, SVG, Copy } = atlas.exports;
    atlas.addButtons(form, { PNG, SVG, Copy, ...atlas.pinning, Close: ["", () => dialog.close()] }, chart);
    dialog.onclose = () => dialog.remove();
    // Escape is for this dialog, not for a drawer beneath it.
    dialog.onkeydown = (event) => event.stopPropagation();
    dialog.showModal();
  }

  atlas.options = { Options: ["Size, type, colours, title and highlights of the export", open] };
})(window.atlas);
