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

async function refresh() {
  let reached = true;
  try {
    const response = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(10000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const main = page.getElementById("strand");
    if (!main || response.status >= 500) throw new Error(`status ${response.status}`);
    patch(document.getElementById("strand"), main);
    document.title = page.title;
    heard = new Date();
  } catch {
    reached = false;
  }
  if (!reached && unreachable.hidden) {
    unreachable.textContent = `This page's server is not answering. What you see is from ${heard.toLocaleTimeString()}. Still trying.`;
  }
  unreachable.hidden = reached;
  live.hidden = !reached;
}

// A slow answer earns a longer rest, so that open tabs never keep the server busy.
async function follow() {
  const began = performance.now();
  if (!document.hidden) await refresh();
  setTimeout(follow, Math.min(Math.max(1000, 10 * (performance.now() - began)), 10000));
}

live.hidden = false;
setTimeout(follow, 1000);

// Choosing from a list needs no second click.
document.addEventListener("change", ({ target }) => {
  if (target.matches("#filters select, #filters [type=checkbox]")) target.form.requestSubmit();
});
