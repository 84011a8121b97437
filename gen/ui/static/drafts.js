// Keeps what is typed in a form for as long as the tab is open, under its `data-draft`.

const read = (control) => (control.type === "checkbox" ? control.checked : control.value);
const write = (control, value) => (control[control.type === "checkbox" ? "checked" : "value"] = value);

export function keepDraft(form) {
  const key = `gen-draft ${form.dataset.draft}`;
  const controls = [...form.querySelectorAll(".input [name]:not([type=hidden])")];
  const served = new Map(controls.map((control) => [control, read(control)]));
  const isEdited = (control) => read(control) !== served.get(control);
  const undo = form.querySelector(".undo");

  function save() {
    const edited = controls.filter(isEdited);
    for (const input of form.querySelectorAll(".input")) {
      input.classList.toggle("edited", edited.some((control) => input.contains(control)));
    }
    undo.hidden = !edited.length;
    form.querySelector(".unkept").hidden = true;
    sessionStorage.removeItem(key);
    try {
      // After a refusal, the server has put the edits back: their inputs are `sent`.
      const kept = controls.filter((control) => isEdited(control) || control.closest(".sent"));
      const draft = Object.fromEntries(kept.map((control) => [control.name, read(control)]));
      if (kept.length) sessionStorage.setItem(key, JSON.stringify(draft));
    } catch {
      form.querySelector(".unkept").hidden = false;
    }
  }

  const draft = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  for (const control of controls.filter(({ name }) => name in draft)) {
    write(control, draft[control.name]);
    control.closest(".long")?.setAttribute("open", "");
  }
  save();
  form.addEventListener("input", save);
  undo.addEventListener("click", () => {
    for (const [control, value] of served) write(control, value);
    save();
    controls[0].focus();
  });
}
