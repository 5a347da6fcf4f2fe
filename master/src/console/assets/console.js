// Keeps a page fresh, posts its forms, and gives the grid its keys. The server renders everything.

/** A refresh that takes longer is reported. An election takes about two seconds. */
const PATIENCE_MS = 1200;
const GIVE_UP_MS = 15_000;
const RETRY_MS = 1000;
/** A page that was slow to make is asked for less often, so that an open tab cannot load a master. */
const PAUSE_PER_MS_SPENT = 5;
const MAX_PAUSE_MS = 10_000;
const ZONE_COOKIE = "howdah.zone";
const ZONE_KEPT_SECONDS = 365 * 86_400;

/** @param {string} id */
const byId = (id) => document.getElementById(id);

/** @param {Response} response */
const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

/** @param {Element} box */
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;

/**
 * Makes `old` like `fresh` with few changes, which keeps the focus, the scrolling and what has been typed.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (old instanceof Text && fresh instanceof Text) {
    // Adding to a text keeps a selection within it.
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
  }
  if (!(old instanceof Element && fresh instanceof Element) || old.isEqualNode(fresh)) return;
  const follows = old.hasAttribute("data-follows");
  if (follows && !isAtEnd(old)) return;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  morphChildren(old, fresh);
  if (follows) old.scrollTop = old.scrollHeight;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  /** @param {Node} node */
  const key = (node) => (node instanceof Element ? `${node.nodeName}#${node.id || node.classList.item(0)}` : "text");
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of old.childNodes) spare.get(key(child))?.push(child) ?? spare.set(key(child), [child]);
  const pairs = [...fresh.childNodes].map((child) => ({ child, kept: spare.get(key(child))?.shift() }));
  // What has gone is removed first, so that the rest need not move: moving a node takes the focus from it.
  for (const child of [...spare.values()].flat()) child.remove();
  let place = old.firstChild;
  for (const { child, kept } of pairs) {
    if (kept && kept === place) place = place.nextSibling;
    else old.insertBefore(kept ?? child, place);
    if (kept) morph(kept, child);
  }
}

/** @type {WeakSet<Element>} */
const settled = new WeakSet();

/** Scrolls what is new to where it matters: a log's end, the newest slots, the chosen node. */
function settle() {
  for (const box of document.querySelectorAll("#log, #grid, #graph")) {
    if (settled.has(box)) continue;
    settled.add(box);
    const target = box.querySelector(".selected, mark")?.getBoundingClientRect();
    const frame = box.getBoundingClientRect();
    if (target) {
      box.scrollBy(target.x + target.width / 2 - frame.x - frame.width / 2, target.y - frame.y - frame.height / 2);
    } else if (box.id === "grid" || box.hasAttribute("data-follows")) {
      box.scrollTo(box.scrollWidth, box.scrollHeight);
    }
  }
  byId("own-url")?.replaceChildren(`${location.origin}${location.pathname.replace(/\/(oozie\/?)?$/, "")}/oozie`);
}

/** @param {"reconnecting" | "logged-out" | null} shown */
function banner(shown) {
  for (const id of ["reconnecting", "logged-out"]) byId(id)?.toggleAttribute("hidden", id !== shown);
}

/** @returns {Promise<number | null>} how long to wait before the next, if there is to be one */
async function refresh() {
  const began = performance.now();
  const overdue = setTimeout(banner, PATIENCE_MS, "reconnecting");
  const onward = byId("matches")?.dataset.goesOn;
  try {
    const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(GIVE_UP_MS) };
    const response = await fetch(onward ?? location.href, options);
    if (response.status === 401) {
      banner("logged-out");
      return null;
    }
    const fresh = await parse(response);
    if (response.status >= 500 || !fresh.getElementById("main")) throw new Error(response.statusText);
    for (const id of ["main", "footer"]) {
      const [old, part] = [byId(id), fresh.getElementById(id)];
      if (old && part) morph(old, part);
    }
    document.title = fresh.title;
    settle();
    banner(null);
    return pause(performance.now() - began);
  } catch {
    banner("reconnecting");
    return RETRY_MS;
  } finally {
    clearTimeout(overdue);
  }
}

/** @param {number} spentMs */
function pause(spentMs) {
  if (byId("matches")?.dataset.goesOn) return 0;
  const least = byId("main")?.dataset.pauseMs;
  return least ? Math.min(Math.max(Number(least), spentMs * PAUSE_PER_MS_SPENT), MAX_PAUSE_MS) : null;
}

async function keepFresh() {
  for (let wait = pause(0); wait !== null; wait = await refresh()) {
    await new Promise((resolve) => setTimeout(resolve, wait ?? 0));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}

/**
 * Posts without leaving the page, so that a refusal does not lose what was typed.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function post(form, button) {
  const body = new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  form.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(location.href, { method: "POST", body });
    if (response.redirected) {
      location.assign(response.url);
      return;
    }
    const outcome = (await parse(response)).getElementById("outcome");
    if (outcome && response.status < 500) {
      byId("outcome")?.replaceChildren(...outcome.childNodes);
      byId("outcome")?.scrollIntoView({ block: "nearest" });
    } else {
      warn(response.status < 500 ? `The server refused it, with the status ${response.status}.` : undefined);
    }
  } catch {
    warn();
  } finally {
    form.removeAttribute("aria-busy");
  }
}

/** It is added to the form, whose request id must stay as it is. */
function warn(text = "There was no answer, so it may or may not have been done. It is safe to press again.") {
  byId("warning")?.remove();
  const fields = { id: "warning", className: "callout tone-bad", textContent: text };
  byId("outcome")?.prepend(Object.assign(document.createElement("p"), fields));
}

/** @type {number | null} */
let lastTicked = null;

/**
 * Writes the ticked slots into the form's field, as `1,3-5`.
 * @param {HTMLInputElement} box
 * @param {boolean} extend
 */
function tick(box, extend) {
  const boxes = [...(byId("boxes")?.querySelectorAll("input") ?? [])];
  const number = Number(box.value);
  const from = (extend ? lastTicked : null) ?? number;
  for (const it of boxes) if ((Number(it.value) - from) * (Number(it.value) - number) <= 0) it.checked = box.checked;
  lastTicked = number;
  const ticked = new Set(boxes.filter((it) => it.checked).map((it) => Number(it.value)));
  const edges = [...ticked].filter((it) => !ticked.has(it - 1) || !ticked.has(it + 1));
  const ranges = edges.map((it) => (ticked.has(it - 1) ? `-${it}` : `,${it}`)).join("");
  const field = byId("chosen");
  if (field instanceof HTMLInputElement) field.value = ranges.slice(1);
}

/** @type {Record<string, [number, number] | undefined>} */
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/**
 * @param {Element} from
 * @param {[number, number]} step
 */
function moveInGrid(from, [down, across]) {
  const rows = [...(byId("grid")?.querySelectorAll("tr") ?? [])];
  const [cell, row] = [from.closest("td"), from.closest("tr")];
  /** @type {HTMLElement | null | undefined} */
  let next = cell ? null : byId("slots")?.lastElementChild?.querySelector("a");
  for (let far = 1; cell && row && next === null; far++) {
    next = rows[rows.indexOf(row) + down * far]?.cells[cell.cellIndex + across * far]?.querySelector("a, input");
  }
  next?.focus();
}

/** @param {HTMLElement} button */
function switchZone(button) {
  const zone = button.dataset.zone === "UTC" ? Intl.DateTimeFormat().resolvedOptions().timeZone : "UTC";
  document.cookie = `${ZONE_COOKIE}=${zone}; Path=/; Max-Age=${ZONE_KEPT_SECONDS}; SameSite=Lax`;
  location.reload();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.method !== "post") return;
  event.preventDefault();
  if (!form.hasAttribute("aria-busy")) void post(form, event.submitter);
});

// What was checked is no longer what would be submitted.
document.querySelector("textarea")?.addEventListener("input", () => {
  if (document.querySelector("#outcome .buttons")) byId("outcome")?.replaceChildren();
});

document.addEventListener("click", ({ target, shiftKey }) => {
  if (target instanceof HTMLInputElement && target.closest("#boxes")) tick(target, shiftKey);
  else if (target instanceof HTMLElement && target.id === "zone") switchZone(target);
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof Element) || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = ARROWS[key];
  if (step && target.closest("#grid")) moveInGrid(target, step);
  else if (key === "/" && !target.matches("input, textarea, select")) byId("search")?.focus();
  else return;
  event.preventDefault();
});

settle();
void keepFresh();
