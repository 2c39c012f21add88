// Keeps the parts of a page that are marked `data-live` up to date. Pages work without it.

const INTERVAL_MS = 2000;
const PATIENCE_MS = 10000;
const live = [...document.querySelectorAll("[data-live]")];
const connection = document.getElementById("connection");
// What the server last sent, since opening a <details> changes the page's own copy.
const sent = new Map(live.map((part) => [part.id, part.outerHTML]));
let answeredAt = new Date();

function replace(part, fresh) {
  if (sent.get(part.id) === fresh.outerHTML) return;
  // Text that is being selected must not vanish.
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(part, true)) return;
  sent.set(part.id, fresh.outerHTML);
  const focused = part.contains(document.activeElement) && document.activeElement.outerHTML;
  const opened = [...part.querySelectorAll("[open] > summary")].map((one) => one.outerHTML);
  part.replaceChildren(...fresh.childNodes);
  const controls = [...part.querySelectorAll("a, button, summary, [tabindex]")];
  for (const control of controls) {
    if (control.matches("[data-copy]")) offerCopy(control);
    if (opened.includes(control.outerHTML)) control.parentNode.open = true;
  }
  controls.find((control) => control.outerHTML === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (reply.redirected) return location.reload(); // The session has ended.
  if (!reply.ok) return warn(`The server answers with error ${reply.status}.`);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  answeredAt = new Date();
  connection.textContent = "";
  for (const part of live) {
    const fresh = page.getElementById(part.id);
    if (fresh) replace(part, fresh);
  }
}

function warn(cause) {
  const text = `${cause} This page is from ${answeredAt.toLocaleTimeString()}, and keeps trying.`;
  if (connection.textContent !== text) connection.textContent = text;
}

async function follow() {
  while (live.length) {
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    if (document.hidden) continue;
    await refresh().catch(() => warn("The server is not answering: is repair-bot serve running?"));
  }
}

// Browsers offer the clipboard only over TLS and on loopback.
function offerCopy(button) {
  button.hidden = !navigator.clipboard;
  button.onclick = async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), INTERVAL_MS);
  };
}

addEventListener("click", (event) => {
  // The second click on Retry may land on the next page's Cancel.
  if (event.detail > 1 && event.target.matches("form button")) event.preventDefault();
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});

document.querySelectorAll("[data-copy]").forEach(offerCopy);
follow();
