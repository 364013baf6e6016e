// A download is of the results that follow from what was just typed, so its press waits for them.
window.atlas = window.atlas || {};

(function (atlas) {
  "use strict";

  const BOXES = ".mantine-TextInput-input, .mantine-NumberInput-input, .mantine-Textarea-input";
  const typedIn = new Set(); // boxes that hand their text to Dash only when the typing stops

  const propsOf = (box) => dash_component_api.getLayout(box.id).props;

  function isHandedOver(box) {
    const value = propsOf(box).value ?? "";
    if (typeof value === "number") return box.value !== "" && Number(box.value.replaceAll(",", "")) === value;
    return box.value.replaceAll(",", "") === value.replaceAll(",", "");
  }

  // No clock decides this: on a slow computer any pause between two callbacks may be long.
  atlas.isSettled = function () {
    for (const box of typedIn) if (!box.isConnected || isHandedOver(box)) typedIn.delete(box);
    return !typedIn.size && !document.querySelector("._dash-loading-callback, .busy");
  };

  function noteTyping({ target }) {
    if (target.matches(BOXES) && typeof propsOf(target).debounce === "number") typedIn.add(target);
  }

  document.addEventListener("input", noteTyping, true);

  let held = null;
  document.addEventListener(
    "click",
    (event) => {
      const button = event.target.closest?.(".when-settled");
      if (!button || !event.isTrusted || atlas.isSettled()) return;
      event.stopPropagation();
      held ??= setInterval(() => {
        if (!atlas.isSettled()) return;
        clearInterval(held);
        held = null;
        button.click();
      }, 50);
    },
    true,
  );
})(window.atlas);
