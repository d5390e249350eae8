// Conveniences only: every page works without this script, and it decides nothing.
(() => {
  "use strict";

  const POLL_MS = 2000;
  const CLAIM_MS = 60000;
  const SETTLE_MS = 600;

  const one = (selector, root = document) => root.querySelector(selector);
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const guard = (root) => one("[data-guard]", root);

  const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

  function localize(root) {
    for (const time of all("time", root)) {
      time.title = time.dateTime;
      time.textContent = localTime.format(new Date(time.dateTime));
    }
  }

  // Live updates are polled, and only while the tab is in view: their cost does
  // not grow with the rate of change, and no tab holds a connection open.
  async function poll() {
    if (!document.hidden) {
      one("#offline").hidden = await refresh().catch(() => false);
    }
    setTimeout(poll, POLL_MS);
  }

  async function refresh() {
    const { poll, stamp } = document.body.dataset;
    const answer = await fetch(poll, { headers: { "Desk-Stamp": stamp }, signal: AbortSignal.timeout(10000) });
    if (answer.status === 200) {
      adopt(new DOMParser().parseFromString(await answer.text(), "text/html"));
    }
    return answer.ok;
  }

  function adopt(fresh) {
    const shown = guard();
    if (shown && shown.dataset.guard !== guard(fresh)?.dataset.guard) {
      shown.disabled = true;
      one("#overtaken").hidden = false;
    }
    localize(fresh);
    document.title = fresh.title;
    document.body.dataset.stamp = fresh.body.dataset.stamp;
    all("[data-live]").forEach((region) => replace(region, fresh.getElementById(region.id)));
    if (!shown && guard()) {
      settle();
      claim();
    }
  }

  function replace(region, next) {
    if (!next || !region.isConnected || region.isEqualNode(next)) return;
    const focused = region.contains(document.activeElement) && document.activeElement.getAttribute("href");
    region.replaceWith(next);
    all("a", next).find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }

  // The second half of a double click must not land on a request that has just appeared.
  function settle() {
    const buttons = all("[data-guard] button");
    buttons.forEach((button) => (button.disabled = true));
    setTimeout(() => buttons.forEach((button) => (button.disabled = false)), SETTLE_MS);
  }

  function tell(verb) {
    if (guard()) navigator.sendBeacon(`${guard().dataset.claim}/${verb}`);
  }

  function claim() {
    if (!document.hidden && !guard()?.disabled) tell("claim");
  }

  // A key moves the focus or follows a link. Deciding always takes a second one.
  function onKey(event) {
    if (event.key === "Enter" && event.repeat) return event.preventDefault();
    if (event.key === "Escape") return document.activeElement.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, select, input:not([type=checkbox])")) return;
    const step = { j: 1, k: -1 }[event.key];
    const target = step ? neighbour(step) : all("[data-key]").find((element) => element.dataset.key === event.key);
    if (!target) return;
    event.preventDefault();
    if (target.matches("a[data-key]")) {
      target.click();
    } else if (target.matches("summary")) {
      target.parentElement.open = true;
      one("textarea, select, input:not([type=hidden])", target.parentElement).focus();
    } else {
      target.focus();
    }
  }

  function neighbour(step) {
    const rows = all("a.row, .row input");
    return rows[rows.indexOf(document.activeElement) + step];
  }

  // Amounts add up as integers of the minor unit, never as floats.
  function showTotal() {
    const checked = all("#bulk :checked");
    const sums = new Map();
    for (const box of checked) {
      const [amount, currency] = box.dataset.amount.split(" ");
      const minor = BigInt(amount.replace(".", "")) + (sums.get(currency)?.minor ?? 0n);
      sums.set(currency, { minor, digits: amount.split(".")[1]?.length ?? 0 });
    }
    const totals = [...sums].map(([currency, { minor, digits }]) => {
      const text = String(minor).padStart(digits + 1, "0");
      return `${digits ? `${text.slice(0, -digits)}.${text.slice(-digits)}` : text} ${currency}`;
    });
    one("#total").value = checked.length ? `${checked.length} checked: ${totals.join(" and ")}` : "None checked";
  }

  localize(document);
  claim();
  setInterval(claim, CLAIM_MS);
  document.addEventListener("visibilitychange", claim);
  document.addEventListener("keydown", onKey);
  window.addEventListener("pagehide", () => tell("release"));
  if (one("#previous")) settle();
  if (document.body.dataset.poll) setTimeout(poll, POLL_MS / 4);
  if (one("#bulk")) {
    showTotal();
    one("#bulk").addEventListener("change", showTotal);
  }
})();
