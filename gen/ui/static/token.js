// Moves the token out of the address, and adds it to each form that acts. See `guard.py`.

// The query is not decoded, since that would spoil a lone surrogate in a run's id.
const pairs = location.search.slice(1).split("&");
const given = pairs.find((pair) => pair.startsWith("token="));
const rest = pairs.filter((pair) => pair !== given).join("&");
if (given) localStorage.setItem("gen-token", given.slice("token=".length));

// This also makes a reload of the answer to a form ask for the page, and not send it again.
const address = location.origin + location.pathname + (rest && `?${rest}`) + location.hash;
history.replaceState(history.state, "", address);

document.addEventListener("formdata", ({ target, formData }) => {
  if (target.getAttribute("method")?.toLowerCase() !== "post") return;
  formData.set("gen-token", localStorage.getItem("gen-token"));
});
