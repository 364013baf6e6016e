// The board: pinned figures, kept in this browser's IndexedDB.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const MOST_PINS = 50;
  const EMPTY = "Nothing is pinned yet. Press Pin under any figure, and it will wait for you here.";
  const KEPT = "Pins stay in this browser with their data, also those made from an upload. On a shared computer, clear them.";
  const otherTabs = new BroadcastChannel("conatlas-board");
  let database;

  const settled = (request, event = "onsuccess") =>
    new Promise((resolve, reject) => {
      request[event] = () => resolve(request.result);
      request.onerror = request.onabort = () => reject(request.error);
    });

  // `act` may give a request, whose result is returned once all is stored.
  async function stored(act, mode = "readwrite") {
    database ??= settled(
      Object.assign(indexedDB.open(`conatlas ${atlas.root()}`, 1), {
        onupgradeneeded: ({ target }) => target.result.createObjectStore("pins", { keyPath: "id", autoIncrement: true }),
      }),
    );
    const transaction = (await database).transaction("pins", mode);
    const request = act(transaction.objectStore("pins"));
    await settled(transaction, "oncomplete");
    if (mode === "readwrite") otherTabs.postMessage("changed");
    return request?.result;
  }

  const pins = async () => (await stored((own) => own.getAll(), "readonly")).sort((a, b) => a.order - b.order);

  async function pin(chart) {
    const count = await stored((own) => own.count(), "readonly");
    if (count >= MOST_PINS) throw new Error(`the board holds ${MOST_PINS} figures at most. Remove some.`);
    const methods = JSON.parse(document.querySelector(".heading").dataset.citations);
    const about = { path: atlas.here(), citations: [...chart.citations, ...methods], order: Date.now() };
    await stored((own) => own.add({ chart, ...about }));
    return `Pinned: slide ${count + 1} of the board`;
  }

  atlas.pinning = { Pin: ["Add to the board", pin] };

  const slideStyle = () => ({ ...atlas.style(), size: "16:9" });

  function notes({ chart, citations }) {
    const parts = [chart.note, chart.flag, `Methods: ${chart.footnote}`, ["Citations:", ...citations].join("\n")];
    return parts.filter(Boolean).join("\n\n");
  }

  async function base64(blob) {
    const reader = new FileReader();
    reader.readAsDataURL(blob);
    return (await settled(reader, "onload")).split(",")[1];
  }

  async function download(kind, status) {
    const [all, slides] = [await pins(), []];
    for (const own of all) {
      status.textContent = `Drawing ${slides.length + 1} of ${all.length}`;
      const { name, title, tsv } = own.chart;
      const { svg, arrangement } = await atlas.slide(own.chart, slideStyle());
      const png = await base64(await atlas.png(svg, kind === "zip" ? undefined : arrangement.picture));
      const parts = kind === "zip" ? { svg: await base64(svg), tsv: await base64(new Blob([tsv])) } : { arrangement };
      slides.push({ name, title, notes: notes(own), png, ...parts });
    }
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(slides) };
    const answer = await fetch(`${atlas.root()}board.${kind}`, request).catch(() => null);
    if (!answer?.ok) throw new Error("the server did not take it. Reload the page; a board may be up to 100 MB.");
    atlas.save(await answer.blob(), `board.${kind}`);
  }

  async function move(list, item, step) {
    const neighbour = step < 0 ? item.previousElementSibling : item.nextElementSibling;
    if (!neighbour) return;
    [item.pin.order, neighbour.pin.order] = [neighbour.pin.order, item.pin.order];
    await stored((own) => [item, neighbour].forEach(({ pin }) => own.put(pin)));
    // The neighbour moves, so that the pressed button keeps the focus.
    list.insertBefore(neighbour, step < 0 ? item.nextSibling : item);
  }

  // The pin is kept only by this note, so it is gone for good once the note is.
  function offerUndo(board, removed) {
    board.querySelector(".undo")?.remove();
    const note = atlas.add(board, "div", "note info undo", `Removed “${removed.chart.title}”.`, { role: "status" });
    const undo = () => stored((pins) => pins.put(removed)).then(() => render(board));
    atlas.addButtons(note, { Undo: ["Put it back", undo] });
  }

  function addPin(board, list, own) {
    const item = atlas.add(list, "li", "card pin", "", { pin: own });
    item.update = atlas.addPreview(item, own.chart, slideStyle);
    const form = atlas.add(item, "div", "fields");
    atlas.addTexts(form, own.chart, () => stored((pins) => pins.put(own)).then(() => item.update()));
    const remove = async () => {
      await stored((pins) => pins.delete(own.id));
      item.remove();
      if (!list.children.length) await render(board);
      offerUndo(board, own);
    };
    const actions = {
      Earlier: ["Move up", () => move(list, item, -1)],
      Later: ["Move down", () => move(list, item, 1)],
      Remove: ["Take it off the board", remove],
    };
    atlas.add(atlas.addButtons(form, actions), "a", "", "Open its page", { href: own.path });
  }

  async function render(board) {
    const all = await pins();
    board.replaceChildren();
    if (!all.length) return atlas.add(board, "div", "note info", EMPTY);
    const bar = atlas.add(board, "div", "controls");
    const list = atlas.add(board, "ol", "stack pins");
    for (const key of ["scale", "dark"]) atlas.addChoice(bar, key, () => [...list.children].map((own) => own.update()));
    const clear = async () => {
      if (confirm("Remove every figure from the board?")) await stored((own) => own.clear()).then(() => render(board));
    };
    atlas.addButtons(bar, {
      "Download PowerPoint": ["One figure a slide, with methods in the notes", (_, status) => download("pptx", status)],
      "Download zip": ["Each figure as PNG, SVG and data", (_, status) => download("zip", status)],
      "Clear the board": ["Remove every figure", clear],
    });
    for (const own of all) addPin(board, list, own);
    atlas.add(board, "p", "hint", KEPT);
  }

  let mounted;
  otherTabs.onmessage = () => mounted && render(mounted);
  new MutationObserver(() => {
    const board = document.getElementById("board");
    if (board !== mounted && (mounted = board)) render(board);
  }).observe(document, { childList: true, subtree: true });
})(window.atlas);
