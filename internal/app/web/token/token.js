// Hands the token to the browser's own store of HTTP passwords, which forgets it when the browser closes.

const field = /** @type {HTMLInputElement} */ (document.getElementById("token"));
const problem = /** @type {HTMLElement} */ (document.getElementById("problem"));
const page = `${location.origin}/_wholecall/`;

/** @param {string} token */
async function open(token) {
  // Checked first and without the store, where a wrong token would bring up the browser's own prompt.
  const basic = btoa(String.fromCharCode(...new TextEncoder().encode(`wholecall:${token}`)));
  const response = await fetch(page, { credentials: "omit", headers: { Authorization: `Basic ${basic}` } }).catch(() => null);
  if (!response?.ok) {
    problem.textContent = response?.status === 401 ? "That is not this proxy's token." : "The proxy does not answer. Is it still running?";
    problem.hidden = false;
    field.select();
    return;
  }
  // Unlike fetch, this can give the store a password.
  const request = new XMLHttpRequest();
  request.open("GET", page, true, "wholecall", encodeURIComponent(token));
  request.addEventListener("loadend", () => location.replace(page + location.search));
  request.send();
}

document.forms[0].addEventListener("submit", (event) => {
  event.preventDefault();
  open(field.value.trim());
});

// An address such as http://me:TOKEN@host/_wholecall/ needs no typing.
const { username, password } = new URL(document.URL);
if (password || username) open(decodeURIComponent(password || username));
