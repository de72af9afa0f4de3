// The list of rows. It holds the order of them all, and fetches and draws only those in view.

import { $, confidence, h, number, termNames } from "./dom.js";

const MARGIN = 12;
const MOST_AT_ONCE = 200;

export class Table {
  order = [];
  cursor = 0;
  selected = new Set();
  #rows = new Map();
  #anchor = 0;
  #fetching = null;

  /** `fetchRows(items)` passes its result to `update`. `changed()` is called when the view has changed. */
  constructor(fetchRows, changed) {
    Object.assign(this, { fetchRows, changed });
    $("grid").addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.#reveal()).observe($("grid"));
  }

  get item() {
    return this.order[this.cursor];
  }

  get row() {
    return this.#rows.get(this.item);
  }

  /** What a command is about: the selection, or else the row at the cursor. */
  get targets() {
    return this.selected.size ? [...this.selected] : this.order.slice(this.cursor, this.cursor + 1);
  }

  /** The rows among `items` as they were drawn. Those that were never fetched are left out. */
  known(items) {
    return items.map((item) => this.#rows.get(item)).filter(Boolean);
  }

  list(order) {
    this.order = order;
    this.#rows.clear();
    this.selected.clear();
    $("grid").scrollTop = 0;
    this.moveTo(0);
  }

  /** Take a new order for what lies below the screen. Nothing that the reviewer can see moves. */
  reorder(order) {
    if (this.selected.size) return;
    const head = this.order.slice(0, Math.max(this.#window(0)[1], this.cursor + 2));
    const kept = new Set(head);
    this.order = head.concat(order.filter((item) => !kept.has(item)));
    this.draw();
  }

  /** Unless `forced`, a row that the reviewer is about to act on is not changed under their hands. */
  update(rows, revision, forced = false) {
    for (const row of rows) {
      const old = this.#rows.get(row.item);
      if ((old?.newer ?? old)?.revision > revision) continue;
      if (old && !forced) old.newer = { ...row, revision };
      else this.#rows.set(row.item, { ...row, revision });
    }
    this.draw();
  }

  #release() {
    for (const { newer, ...old } of this.known([...this.#near(), this.item])) {
      if (!newer || this.selected.has(old.item) || (old.item === this.item && newer.version !== old.version))
        continue;
      const changedAt = meaning(old) === meaning(newer) ? old.changedAt : performance.now();
      this.#rows.set(old.item, { ...newer, changedAt });
    }
  }

  /** Drop the rows out of view, which may be out of date, and return those in view. */
  forget() {
    const near = new Set([...this.#near(), ...this.order.slice(this.cursor, this.cursor + 1)]);
    for (const item of this.#rows.keys())
      if (!near.has(item) && !this.selected.has(item)) this.#rows.delete(item);
    return [...near];
  }

  moveTo(index, { extend = false } = {}) {
    const previous = this.cursor;
    this.cursor = Math.max(0, Math.min(index, this.order.length - 1));
    if (extend) {
      for (const item of this.#between(this.#anchor, previous)) this.selected.delete(item);
      for (const item of this.#between(this.#anchor, this.cursor)) this.selected.add(item);
    } else {
      this.#anchor = this.cursor;
    }
    this.#reveal();
  }

  #reveal() {
    const grid = $("grid");
    const top = this.cursor * this.#height;
    const room = grid.clientHeight - $("rows").offsetTop;
    const ahead = Math.min(3 * this.#height, room / 2); // The next rows stay in view.
    grid.scrollTop = Math.min(top, Math.max(grid.scrollTop, top + this.#height + ahead - room));
    this.draw();
  }

  toggle() {
    if (this.order.length && !this.selected.delete(this.item)) this.selected.add(this.item);
    this.draw();
  }

  select(items) {
    this.selected = new Set(items);
    this.draw();
  }

  get rowsOnScreen() {
    return Math.max(1, Math.floor($("grid").clientHeight / this.#height) - 1);
  }

  /** Resolves when the row at the cursor has been drawn. */
  async ready() {
    if (this.order.length && !this.row) await this.fetchRows([this.item]);
  }

  draw() {
    this.#release();
    const [start, end] = this.#window(MARGIN);
    const drawn = this.order.slice(start, end).map((item, offset) => this.#element(item, start + offset));
    // A row that has not changed keeps its element, so that a click on it is not lost.
    const old = new Map([...$("rows").children].map((element) => [element.id, element]));
    for (const element of drawn) {
      const same = old.get(element.id);
      if (same?.isEqualNode(element)) old.delete(element.id);
      else if (same) same.replaceWith(element);
      else
        $("rows").insertBefore(
          element,
          [...$("rows").children].find((other) => other.index > element.index),
        );
    }
    for (const element of old.values()) element.remove();
    $("rows").style.height = `${this.order.length * this.#height}px`;
    $("grid").ariaRowCount = this.order.length + 1;
    $("grid").setAttribute("aria-activedescendant", this.order.length ? `row-${this.cursor}` : "");
    $("all").checked = this.selected.size > 0 && this.selected.size >= this.order.length;
    $("all").indeterminate = this.selected.size > 0 && !$("all").checked;
    this.#fetchMissing();
    this.changed();
  }

  #fetchMissing() {
    const missing = this.#near().filter((item) => !this.#rows.has(item));
    if (this.#fetching || !missing.length) return;
    this.#fetching = this.fetchRows(missing).then(
      () => {
        this.#fetching = null;
        this.#fetchMissing();
      },
      () => (this.#fetching = null), // The next poll reports it, and tries again.
    );
  }

  get #height() {
    return parseFloat(getComputedStyle($("rows")).getPropertyValue("--row"));
  }

  #window(margin) {
    const first = Math.floor($("grid").scrollTop / this.#height);
    return [Math.max(0, first - margin), first + this.rowsOnScreen + 2 + margin];
  }

  #near() {
    return this.order.slice(...this.#window(MARGIN)).slice(0, MOST_AT_ONCE - 1);
  }

  #between(one, other) {
    return this.order.slice(Math.min(one, other), Math.max(one, other) + 1);
  }

  #element(item, index) {
    const row = this.#rows.get(item);
    const isSelected = this.selected.has(item);
    const element = h(
      `div.row.${index === this.cursor ? "cursor" : ""}`,
      { id: `row-${index}`, index, role: "row", ariaRowIndex: index + 2, ariaSelected: isSelected },
      cell("tick", h("span.box")),
      row ? cells(row) : cell("text.soft", "…"),
    );
    element.style.top = `${index * this.#height}px`;
    if (row) element.dataset.state = row.state;
    return element;
  }
}

const meaning = (row) => JSON.stringify([row.version, row.terms]);
const cell = (name, ...children) => h(`span.${name}`, { role: "gridcell" }, ...children);

function cells(row) {
  const verdicts = { approved: "✓ Approved", "none fits": "∅ None fits" };
  return [
    cell(
      "text",
      h("span.clipped", { title: row.text }, row.text.trim() || h("i.soft", "empty")),
      row.rows > 1 && h("span.tag", { title: "Rows with this text" }, `×${number(row.rows)}`),
      row.comment && h("span.tag", { title: row.comment }, "note"),
    ),
    cell(
      "term",
      h("span.clipped", { title: termNames(row) }, termNames(row) || h("i.soft", "none fits")),
      row.terms.some((term) => term.gone) && h("span.tag.bad", "gone"),
      row.learned && h("span.tag.learned", { title: row.reason }, "learned"),
      row.state === "rejected" && h("span.tag.bad", { title: row.reason }, "next"),
    ),
    cell("relation.soft", [...new Set(row.terms.map((term) => term.relation))].join(" ")),
    cell("verdict", verdicts[row.state] ?? confidence(row.confidence)),
  ];
}
