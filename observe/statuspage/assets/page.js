// Follows changes by fetching the same address again and patching what differs.
// Nodes that stay are never moved, so scroll, focus and typed text stay too.
"use strict";

const live = document.getElementById("live");
const unreachable = document.getElementById("unreachable");

function key(node) {
  return node.nodeType === Node.ELEMENT_NODE ? node.getAttribute("id") ?? node.getAttribute("data-key") : null;
}

// counterpart returns the node at or after next that fresh should be patched into.
function counterpart(next, fresh) {
  const wanted = key(fresh);
  for (let node = next; node; node = node.nextSibling) {
    if (node.nodeName === fresh.nodeName && key(node) === wanted) return node;
    if (wanted === null) break;
  }
  return null;
}

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  let next = node.firstChild;
  const removeUpTo = (kept) => {
    while (next !== kept) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    const kept = counterpart(next, child);
    if (kept) {
      removeUpTo(kept);
      next = kept.nextSibling;
      patch(kept, child);
    } else {
      node.insertBefore(child, next);
    }
  }
  removeUpTo(null);
}

let heard = new Date();

// refresh returns the milliseconds that a busy server has asked to be left alone for, or 0.
async function refresh() {
  let trouble = "";
  let retryAfter = 0;
  try {
    const response = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(10000) });
    retryAfter = 1000 * Number(response.headers.get("Retry-After")) || 0;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const main = page.getElementById("strand");
    if (!main || response.status >= 500) throw new Error(`status ${response.status}`);
    patch(document.getElementById("strand"), main);
    document.title = page.title;
    heard = new Date();
  } catch {
    const state = retryAfter ? "busy" : "not answering";
    trouble = `This page's server is ${state}. What you see is from ${heard.toLocaleTimeString()}. Still trying.`;
  }
  if (trouble && unreachable.textContent !== trouble) unreachable.textContent = trouble;
  unreachable.hidden = !trouble;
  live.hidden = !!trouble;
  return retryAfter;
}

// A slow answer earns a longer rest, so that open tabs never keep the server busy.
// Tabs that were refused together come back at different times.
async function follow() {
  const began = performance.now();
  const retryAfter = document.hidden ? 0 : await refresh();
  const rest = retryAfter * (1 + Math.random()) || 10 * (performance.now() - began);
  setTimeout(follow, Math.min(Math.max(1000, rest), 10000));
}

live.hidden = false;
setTimeout(follow, 1000);

// Choosing from a list needs no second click.
document.addEventListener("change", ({ target }) => {
  if (target.matches("#filters select, #filters [type=checkbox]")) target.form.requestSubmit();
});
