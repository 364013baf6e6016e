// The buttons of background jobs, and the page after a job.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  let known = null; // the jobs that had ended when the server last said
  let watched = []; // those that were active then

  // One listener for all: Dash's own click counts would fire again whenever a button is drawn anew.
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-job-action]");
    if (!button) return;
    const { jobAction: action, subject } = button.dataset;
    dash_clientside.set_props("jobs-pressed", { data: { action, subject, at: Date.now() } });
  });

  // A job that ends may have changed the store, so the page is drawn again, from its URL and its kept controls.
  atlas.redrawAfterJobs = function (active, ended) {
    if (!ended) return;
    const finished = watched.some((id) => !active.includes(id));
    const finishedUnseen = known && ended.some((id) => !known.includes(id));
    watched = active;
    known = ended;
    if (finished || finishedUnseen) dash_clientside.set_props("url", { data: atlas.place() });
  };
})(window.atlas);
