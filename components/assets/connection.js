// Whether the server answers, and whether it answered with a fault.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const SILENT = "The server does not answer, so this page may not match its controls.";
  const LOCKED = "The server asks for its token, so this page may not match its controls.";
  const NOT_COLLECTED = "The server did not hand over the file. Reload the page, and ask for it again.";
  const GATEWAY_ERRORS = [502, 503, 504]; // a proxy's word that the server is gone

  const send = window.fetch.bind(window);
  let isLeaving = false;

  // It stays until a reload: even if the server is back, the answer that was lost never came.
  function warn(message, remedy) {
    if (isLeaving || document.getElementById("lost")) return;
    document.body.classList.add("lost");
    const bar = atlas.add(document.body, "div", "note error", message, { id: "lost", role: "alert" });
    atlas.add(bar, "button", "fetch", remedy, { type: "button", onclick: () => location.reload() });
  }

  // A failed callback's message goes when that callback next succeeds, or, if a press failed, at the next change.
  let failed = null;
  function followFault(answer, body) {
    const hasFault = answer.headers.has("X-Fault");
    if (!hasFault && !(failed && answer.ok)) return;
    const { output, changedPropIds: changed } = JSON.parse(body);
    if (hasFault) {
      failed = { output, wasPress: changed.some((id) => id.endsWith("n_clicks")) };
    } else if (output.includes(".fault.")) {
      failed = null; // another page, which brings its own message or none
    } else if (output === failed.output || (failed.wasPress && changed.some((id) => id.endsWith(".value")))) {
      failed = null;
      dash_clientside.set_props("fault", { children: null });
    }
  }

  window.fetch = async function (address, options) {
    if (!String(address).includes("_dash-update-component")) return send(address, options);
    try {
      const answer = await send(address, options);
      if (answer.status === 401) warn(LOCKED, "Enter the token");
      if (GATEWAY_ERRORS.includes(answer.status)) warn(SILENT, "Try again");
      followFault(answer, options.body);
      return answer;
    } catch (error) {
      if (error.name !== "AbortError") warn(SILENT, "Try again");
      throw error;
    }
  };

  // Saves a file that a callback has left waiting at the server.
  atlas.collect = async function (file) {
    if (!file) return;
    try {
      const answer = await send(`${atlas.root()}download`, { method: "POST", body: file.token });
      if (answer.ok) atlas.save(await answer.blob(), file.name);
      else warn(NOT_COLLECTED, "Reload");
    } catch {
      warn(SILENT, "Try again");
    }
  };

  addEventListener("beforeunload", () => (isLeaving = true));
  addEventListener("pageshow", () => (isLeaving = false));

  document.addEventListener("click", async ({ target }) => {
    if (target.id !== "sign-out") return;
    await send(`${atlas.root()}sign-out`, { method: "POST" });
    sessionStorage.clear();
    location.assign(atlas.root());
  });
})(window.atlas);
