// Moving between pages without a reload, so that uploads stay; and the view in the URL.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const SAVED = "conatlas-views"; // in this tab's session storage, so that a reload loses no upload
  // By page: the controls that must not go into a URL, and its last view.
  const { kept, queries } = JSON.parse(sessionStorage.getItem(SAVED)) || { kept: {}, queries: {} };
  let shown;
  let address; // of the page as it is shown
  let isTouched = false; // whether the user has done anything on it

  const root = (atlas.root = () => document.querySelector("meta[name=root]").content);
  const page = () => location.pathname.slice(root().length).replace(/\/+$/, "") || frontPage();
  const frontPage = () => (location.search ? "states" : "home"); // links of release 0.3 give a model at the root

  atlas.here = () => page() + location.search;

  // A gene's path keeps the constraint release in view, since the gene may be another organism's.
  function genePath(gene) {
    const release = page() === "constraint" && new URLSearchParams(location.search).get("release");
    return `gene/${encodeURIComponent(gene)}${release ? `?${new URLSearchParams({ release })}` : ""}`;
  }

  atlas.openGene = (gene) => atlas.go(genePath(gene));

  atlas.place = function () {
    // Links of release 0.3 open a gene as constraint?gene=SCN2A.
    const gene = page() === "constraint" && new URLSearchParams(location.search).get("gene");
    if (gene) history.replaceState(null, "", root() + genePath(gene));
    shown = page();
    address = location.href;
    isTouched = false;
    return { page: shown, search: location.search, kept: kept[shown] || {}, at: Date.now() };
  };

  function closeHits() {
    for (const { id } of document.querySelectorAll(".hits")) dash_clientside.set_props(id, { children: null });
  }

  function show() {
    closeHits();
    dash_clientside.set_props("url", { data: atlas.place() });
    scrollTo(0, 0);
  }

  atlas.go = function (path) {
    history.pushState(null, "", root() + path);
    show();
  };

  // `values` are those of `defaults` and then of `others`. In the URL, empty and default ones are left out.
  // The user's change to one of the `steps` gets a place in the history, so that Back undoes it.
  atlas.remember = function (name, values, defaults, others, steps) {
    if (name !== shown) return;
    const [query, linked] = [new URLSearchParams(), Object.keys(defaults)];
    linked.forEach((key, i) => {
      if (values[i] === defaults[key]) return;
      for (const item of [values[i]].flat()) if (item || item === 0) query.append(key, item === true ? 1 : item);
    });
    kept[name] = Object.fromEntries(others.map((key, i) => [key, values[linked.length + i]]));
    queries[name] = query.size ? `?${query}` : "";
    const before = new URLSearchParams(location.search);
    const isStep = isTouched && steps.some((key) => before.get(key) !== query.get(key));
    history[isStep ? "pushState" : "replaceState"](null, "", root() + name + queries[name]);
    address = location.href;
    try {
      sessionStorage.setItem(SAVED, JSON.stringify({ kept, queries }));
    } catch {
      sessionStorage.removeItem(SAVED); // a pasted list is too long for it, and an older view must not come back
    }
  };

  // Keeps a row of tabs and the choice of the open one's views in step. `views` are each tab's options, and `askedIn`
  // the views of each group of controls. Gives the tab, the view, the options, and which of all these to hide.
  atlas.followTabs = function (tab, view, { views, askedIn }) {
    const { no_update, callback_context } = dash_clientside;
    const owner = Object.keys(views).find((key) => views[key].some(({ value }) => value === view));
    const newTab = callback_context.triggered_id?.endsWith("-question") ? tab : owner;
    const offered = views[newTab];
    const newView = newTab === owner ? view : offered[0].value;
    const hidden = [offered.length === 1, ...askedIn.map((own) => !own.includes(newView))];
    return [newTab === tab ? no_update : newTab, newView === view ? no_update : newView, offered, ...hidden];
  };

  for (const touch of ["pointerdown", "keydown", "wheel"]) addEventListener(touch, () => (isTouched = true), true);

  // While a dialog is open, Back only closes it.
  addEventListener("popstate", () => {
    const dialog = document.querySelector("dialog[open]");
    const closeButton = document.querySelector(".mantine-Modal-close");
    if (!dialog && !closeButton) return show();
    history.pushState(null, "", address);
    if (dialog) dialog.close();
    else closeButton.click();
  });

  // The pages' links are relative to the root, but a browser would read them from /gene/ on a gene's page.
  // So that one can be copied or opened in a new tab, it gets the root as soon as it is approached.
  function pathOf(link) {
    const written = link.getAttribute("href");
    return written.startsWith(root()) ? written.slice(root().length) : written;
  }

  for (const approach of ["pointerover", "focusin"]) {
    document.addEventListener(approach, ({ target }) => {
      const link = target.closest?.("a[href]");
      if (link?.origin === location.origin) link.setAttribute("href", root() + pathOf(link));
    });
  }

  document.addEventListener("click", (event) => {
    if (!event.target.closest(".search")) closeHits();
    const link = event.target.closest("a[href]");
    if (link?.origin !== location.origin || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const path = pathOf(link);
    atlas.go(path + ((link.closest("nav") && queries[path]) || ""));
  });

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "/" && !target.matches("input, textarea, select")) {
      event.preventDefault();
      document.getElementById("search").select();
    } else if (key === "Escape" && target.closest(".search")) {
      closeHits();
    } else if (key === "Enter" && target.matches(".ag-cell")) {
      (target.querySelector("a") || target).click();
    }
  });

  // A table's cell whose row has a path for it. Enter on the cell follows it, so it needs no stop of its own.
  function Link({ value, data, colDef }) {
    const href = data?.[`${colDef.field} link`];
    return href ? React.createElement("a", { href, tabIndex: -1 }, value) : (value ?? "");
  }

  // A cell with the value of the field `under` beneath its own.
  function TwoLines(cell) {
    const second = cell.data?.[cell.under] ?? "";
    const beneath = React.createElement("div", { className: "beneath", title: second }, second);
    return React.createElement(React.Fragment, null, React.createElement("div", null, Link(cell)), beneath);
  }

  window.dashAgGridComponentFunctions = { Link, TwoLines };
})(window.atlas);
