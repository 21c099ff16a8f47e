// Tells the server the viewer's time zone, and keeps the page up to date in place.

const EVERY_MS = 5000;
const PATIENCE_MS = 20000;

const live = /** @type {HTMLInputElement} */ (document.getElementById("live"));
const lost = /** @type {HTMLElement} */ (document.getElementById("lost"));
const main = /** @type {HTMLElement} */ (document.getElementById("main"));

/**
 * Changes only what differs, so that focus, selection and scrolling stay.
 * @param {ChildNode} shown
 * @param {ChildNode} fresh
 * @returns {void}
 */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element) || shown.nodeName !== fresh.nodeName) {
    shown.replaceWith(fresh);
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of Array.from(fresh.attributes)) shown.setAttribute(name, value);
  const before = Array.from(shown.childNodes);
  const after = Array.from(fresh.childNodes);
  for (const [index, child] of after.entries()) {
    if (index < before.length) patch(before[index], child);
    else shown.append(child);
  }
  for (const child of before.slice(after.length)) child.remove();
}

/**
 * Rows change places, and a patched link may then lead elsewhere. So focus follows the address.
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function update(fresh) {
  const focused = document.activeElement;
  const address = focused && main.contains(focused) && focused.getAttribute("href");
  const links = () => Array.from(main.querySelectorAll("a")).filter((it) => it.getAttribute("href") === address);
  const place = links().findIndex((it) => it === focused);
  patch(main, fresh);
  if (!address || (focused.isConnected && focused.getAttribute("href") === address)) return;
  const alike = links();
  (alike[Math.min(place, alike.length - 1)] ?? main).focus({ preventScroll: true });
}

/** @returns {Promise<void>} */
async function refresh() {
  let news = "";
  try {
    const answer = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const fresh = page.getElementById("main");
    if (!fresh || answer.redirected || answer.status >= 500) throw new Error(answer.statusText);
    update(fresh);
    document.title = page.title;
  } catch {
    news = "▲ The operator is not answering, so this page may be out of date. It keeps trying.";
  }
  if (lost.textContent !== news) lost.textContent = news;
}

const cookie = `schoolbell-zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
const isFirstVisit = !document.cookie.split("; ").includes(cookie);
document.cookie = `${cookie}; SameSite=Lax; max-age=31536000`;
live.closest("label")?.removeAttribute("hidden");
if (isFirstVisit) await refresh();
for (;;) {
  await new Promise((wake) => setTimeout(wake, EVERY_MS));
  if (live.checked && !document.hidden) await refresh();
}

export {};
