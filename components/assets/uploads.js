// Sends the files that are dropped or chosen.
(function () {
  "use strict";

  // Files go to the server as raw bytes. Dash's own upload would hold them as base64 in the page, ignore an
  // oversized file in silence, and not notice the same file chosen twice.
  async function send(zone, file) {
    const { store, limit } = zone.dataset;
    const report = (data) => dash_clientside.set_props(store, { data: { name: file.name, at: Date.now(), ...data } });
    if (file.size > Number(limit)) {
      return report({ error: `is over the limit of ${limit / 1e6} MB. Compress it with gzip, or filter it first.` });
    }
    zone.classList.add("busy");
    try {
      const headers = { "Content-Type": "application/octet-stream", "X-File-Name": encodeURIComponent(file.name) };
      report(await (await fetch(`${atlas.root()}upload`, { method: "POST", headers, body: file })).json());
    } catch {
      report({ error: "did not reach the server, which may be busy or stopped. Check that it is a file, and try again." });
    }
    zone.classList.remove("busy");
  }

  function intercept(event) {
    const zone = event.target.closest?.("[data-store]");
    const file = (event.dataTransfer || event.target).files?.[0];
    if (!zone || !file) return;
    event.preventDefault();
    event.stopPropagation();
    send(zone, file);
    if (event.type === "change") event.target.value = "";
  }

  document.addEventListener("change", intercept, true);
  document.addEventListener("drop", intercept, true);
})();
