// The buttons of background jobs. Dash's own click counts would fire again whenever a button is drawn anew.
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-job-action]");
  if (!button) return;
  const { jobAction: action, subject } = button.dataset;
  dash_clientside.set_props("jobs-pressed", { data: { action, subject, at: Date.now() } });
});
