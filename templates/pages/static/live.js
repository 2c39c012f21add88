// Keeps the parts of a page that are marked `data-live` up to date. Pages work without it.

const INTERVAL_MS = 2000;
const live = () => [...document.querySelectorAll("[data-live]")];
// What the server last sent, since opening a <details> changes the page's own copy.
const sent = new Map(live().map((part) => [part.id, part.outerHTML]));

function replace(part, fresh) {
  if (sent.get(part.id) === fresh.outerHTML) return;
  // Text that is being selected must not vanish.
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(part, true)) return;
  sent.set(part.id, fresh.outerHTML);
  const focused = part.contains(document.activeElement) && document.activeElement.outerHTML;
  part.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
  part.replaceChildren(...fresh.childNodes);
  if (focused) {
    const controls = [...part.querySelectorAll("a, button, summary, [tabindex]")];
    controls.find((control) => control.outerHTML === focused)?.focus({ preventScroll: true });
  }
}

async function refresh() {
  const reply = await fetch(location.href);
  if (reply.redirected) return location.reload(); // The session has ended.
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of live()) {
    const fresh = page.getElementById(part.id);
    if (fresh) replace(part, fresh);
  }
}

async function follow() {
  while (live().length) {
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
    // The server may be restarting.
    if (!document.hidden) await refresh().catch(console.warn);
  }
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});

follow();
