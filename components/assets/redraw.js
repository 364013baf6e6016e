// Drawing the open page again.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  let known = null; // the jobs that had ended when the server last said
  let watched = []; // those that were active then

  // A job that ends may have changed the store, so the page is drawn again, from its URL and its kept controls.
  atlas.redrawAfterJobs = function (active, ended) {
    if (!ended) return;
    const finished = watched.some((id) => !active.includes(id));
    const finishedUnseen = known && ended.some((id) => !known.includes(id));
    watched = active;
    known = ended;
    if (finished || finishedUnseen) dash_clientside.set_props("url", { data: atlas.place() });
  };

  // If a page replaces itself, Dash takes all its buttons as pressed, and an example would replace an upload.
  // So it is emptied first, unless the top bar shows that another page is there.
  atlas.clearSamePage = function (place) {
    const drawn = document.querySelector("#nav [aria-current]")?.dataset.page;
    document.body.style.minHeight = scrollY ? `${scrollY + innerHeight}px` : ""; // keeps the scroll position
    return drawn && drawn !== place.page ? dash_clientside.no_update : null;
  };
})(window.atlas);
