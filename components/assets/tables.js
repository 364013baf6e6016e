// Saves a table as it is searched and sorted.
(function (atlas) {
  "use strict";

  async function arrangement(held, card) {
    if (!card.querySelector(".ag-root")) return {};
    const grid = await dash_ag_grid.getApiAsync({ grid: held });
    const sorted = grid.getColumnState().filter((column) => column.sort);
    sorted.sort((first, second) => first.sortIndex - second.sortIndex);
    return { filterModel: grid.getFilterModel(), sortModel: sorted.map(({ colId, sort }) => ({ colId, sort })) };
  }

  document.addEventListener("click", async ({ target, detail }) => {
    const { held, file } = target.dataset || {};
    if (!held || detail > 1) return;
    const body = JSON.stringify({ held, ...(await arrangement(held, target.closest(".listing"))) });
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    const answer = await fetch(`${atlas.root()}table.tsv`, request).catch(() => null);
    target.nextElementSibling.textContent = answer?.ok ? "" : "The server no longer has this table. Reload the page.";
    if (answer?.ok) atlas.save(await answer.blob(), file);
  });
})((window.atlas = window.atlas || {}));
