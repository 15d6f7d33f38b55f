// Looks up what Python counted at each position, so the page can't disagree with the library.
"use strict";
{
  const views = JSON.parse(document.getElementById("views").textContent);
  const panel = document.getElementById("slider");
  const [menu, range, button] = ["select", "input", "button"].map((tag) => panel.querySelector(tag));

  const show = () => {
    const view = views[menu.selectedIndex];
    for (const node of panel.querySelectorAll("[data-fixed]")) {
      node.textContent = view.fixed[node.dataset.fixed];
    }
    for (const node of panel.querySelectorAll("[data-moving]")) {
      node.textContent = view.moving[node.dataset.moving][range.valueAsNumber];
    }
    range.setAttribute("aria-valuetext", view.moving.threshold[range.valueAsNumber]);
    button.disabled = range.valueAsNumber === view.frozen;
  };

  const reset = () => {
    const view = views[menu.selectedIndex];
    range.max = view.thresholds.length - 1;
    range.value = view.frozen;
    show();
  };

  range.addEventListener("input", show);
  menu.addEventListener("change", reset);
  button.addEventListener("click", reset);
  // After Back, a browser may restore the controls once the script has run.
  window.addEventListener("pageshow", () => setTimeout(reset));
  reset();
}
