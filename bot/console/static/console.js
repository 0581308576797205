// Every page works without this. It only spares a step.

document.addEventListener("submit", (event) => {
  const form = event.target;
  const typed = [...document.querySelectorAll("textarea")].some((box) => box.form !== form && box.value !== box.defaultValue);
  const question = [form.dataset.confirm, typed && "What you typed on this page has not been sent. Go on without it?"].filter(Boolean).join("\n\n");
  if (form.ariaBusy || (question && !confirm(question))) event.preventDefault();
  else form.ariaBusy = "true";
});

document.addEventListener("change", ({ target }) => {
  const limit = target.dataset.megabytes;
  if (!limit) return;
  const bytes = [...target.files].reduce((sum, file) => sum + file.size, 0);
  const tooMuch = bytes > limit * 2 ** 20 || target.files.length > 200;
  target.setCustomValidity(tooMuch ? `That is more than ${limit} MB or 200 files. Choose fewer, and add the rest afterwards.` : "");
  target.reportValidity();
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});

// An element with an id and `data-live` is fetched again until it comes without that mark.
setInterval(async () => {
  const live = document.querySelector("[data-live]");
  if (!live || document.hidden || live.contains(document.activeElement)) return;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  live.replaceWith(page.getElementById(live.id) ?? live.cloneNode(true));
}, 1500);

// A box with `data-ticks` sets all the boxes of that name.
document.addEventListener("change", ({ target }) => {
  for (const box of document.getElementsByName(target.dataset.ticks)) box.checked = target.checked;
});
