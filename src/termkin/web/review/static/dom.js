// Elements are built, never parsed, so that no label can become markup.

export const $ = (id) => document.getElementById(id);

/** `h("span.soft", {title}, ...children)`. Children that are false, null or empty are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.classList.add(...classes.filter(Boolean));
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const termNames = (row) => row.terms.map((term) => term.label ?? term.id).join(" + ");

export function when(date) {
  const time = new Date(date);
  if (!date?.includes("T") || isNaN(time)) return date ?? "";
  return time.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function confidence(value) {
  if (value == null) return h("span.confidence.soft", "–");
  const level = value >= 0.8 ? "high" : value >= 0.5 ? "middle" : "low";
  const element = h(`span.confidence.${level}`, `${Math.round(100 * value)}%`);
  element.style.setProperty("--share", value);
  return element;
}

let noticeTimer;

export function notice(message, { failed = false } = {}) {
  clearTimeout(noticeTimer);
  fill($("notice"), message).classList.toggle("failed", failed);
  noticeTimer = setTimeout(() => fill($("notice")), failed ? 12000 : 4000);
}

/** Show a dialog, and resolve to the value of the button that closed it, or "". */
export function ask(id) {
  const dialog = $(id);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }),
  );
}
