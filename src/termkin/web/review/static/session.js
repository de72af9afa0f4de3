// One reviewer's work: what the commands do, and keeping up with the server.

import { get, post, request } from "./api.js";
import { pastTense } from "./cards.js";
import { Detail } from "./detail.js";
import { $, ask, counted, fill, h, notice, number, termNames } from "./dom.js";
import { Table } from "./table.js";

const POLL = 1500;
const POLL_AFTER_ACTION = 300;
const ROWS_A_MILLISECOND = 10; // A long list is put in a new order less often.
const TIME_TO_NOTICE = 700;

export class Session {
  table = new Table(
    (items) => this.#fetchRows(items),
    () => this.#showCursor(),
  );
  detail = new Detail(
    (row, revision) => this.table.update([row], revision),
    () => this.#showScope(),
  );
  #listing = {};
  #total = 0;
  #status = { revision: 0 };
  #drawnAt = 0;
  #listedAt = 0;
  #nextReorder = 0;
  #timer;
  #nameKey;

  constructor(reviewer) {
    // A name typed in the page lasts until the command is given another.
    this.#nameKey = `termkin reviewer ${reviewer ?? ""}`;
    this.#rename(localStorage.getItem(this.#nameKey) ?? reviewer ?? "");
  }

  /** List the rows that the filters ask for. The address keeps them for a reload. */
  async list() {
    const listing = Object.fromEntries([...new FormData($("filters"))].filter(([, value]) => value));
    const { words, ...kept } = listing; // The browser's history is no place for users' texts.
    history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
    const items = await this.#fetchOrder(listing);
    this.#listing = listing;
    this.#nextReorder = performance.now() + items.length / ROWS_A_MILLISECOND;
    this.table.list(items);
    this.#pollIn(items.length ? POLL : 0);
  }

  /** Resolves to whether the edit was made. */
  async decide(edit) {
    const { table } = this;
    await table.ready();
    if (!table.order.length || !(await this.#isNamed())) return false;
    const isBulk = table.selected.size > 0;
    if (
      !isBulk &&
      !edit.term &&
      edit.kind !== "comment" &&
      performance.now() - table.row.changedAt < TIME_TO_NOTICE
    ) {
      notice("This row has just changed. Look again before you decide.", { failed: true });
      return false;
    }
    const items = table.targets;
    const seen = table.known(items).map(({ item, version, terms }) => {
      return { item, version, terms: terms.map((term) => [term.id, term.relation]) };
    });
    const outcome = await this.#send({ edit, items, seen, listing: this.#listing, reviewer: this.reviewer });
    if (!outcome) return false;
    table.selected.clear();
    this.detail.reset();
    await this.#accept(outcome, items);
    const left = outcome.left ? ` ${counted(outcome.left, "row")} stayed as before.` : "";
    if (!outcome.changed) notice("Nothing to change.");
    else notice(`${pastTense(edit.kind)}: ${counted(outcome.changed, "row")}.${left} U undoes it.`);
    return true;
  }

  async #send(decision) {
    try {
      return await post("decisions", decision);
    } catch (error) {
      if (error.status !== 409) throw error;
      const { items, rows, through } = error.body;
      fill($("conflict"), error.message);
      fill(
        $("theirs"),
        rows.map((row) => h("li", `${row.text}: `, h("b", described(row)))),
      );
      const choice = await ask("conflict-dialog");
      if (choice === "replace") return this.#send({ ...decision, through });
      const theirs = new Set(items);
      const others = decision.items.filter((item) => !theirs.has(item));
      if (choice === "keep" && others.length) return this.#send({ ...decision, items: others });
      await this.#fetchRows(this.table.forget(), true);
      return null;
    }
  }

  async turn(kind) {
    if (!this.#status[kind]) return notice(`There is nothing to ${kind}.`);
    const outcome = await post(kind, { reviewer: this.reviewer });
    const [item] = outcome.first;
    this.table.selected.clear();
    await this.#accept(outcome, { length: outcome.changed });
    if (!this.table.order.includes(item)) this.table.reorder(await this.#fetchOrder(this.#listing));
    if (this.table.order.includes(item)) this.table.moveTo(this.table.order.indexOf(item));
    const left = outcome.left
      ? ` ${counted(outcome.left, "row")} changed by others since stayed as they are.`
      : "";
    const what = `${pastTense(outcome.kind).toLowerCase()}, ${counted(outcome.changed, "row")}`;
    notice(`${kind === "undo" ? "Undone" : "Redone"}: ${what}.${left}`);
  }

  /** Take in an action's result. It holds the rows of a small selection, but not all of a large one. */
  async #accept(outcome, items) {
    this.#showStatus(outcome);
    this.table.update(outcome.rows, outcome.revision, true);
    if (items.length > outcome.rows.length) await this.#fetchRows(this.table.forget(), true);
    if (outcome.revision === this.#drawnAt + 1) this.#drawnAt += 1; // Nothing else has changed.
    this.#pollIn(POLL_AFTER_ACTION);
  }

  async askName() {
    $("own-name").value = this.reviewer;
    if (!(await ask("name-dialog"))) return;
    this.#rename($("own-name").value.trim());
    localStorage.setItem(this.#nameKey, this.reviewer);
    await this.#fetchRows([]);
  }

  async #isNamed() {
    if (!this.reviewer) await this.askName();
    return Boolean(this.reviewer);
  }

  #rename(reviewer) {
    this.reviewer = reviewer;
    fill($("reviewer"), reviewer || "Your name");
  }

  async export() {
    const { open } = this.#status.counts;
    fill(
      $("undecided"),
      open
        ? `Still to do: ${counted(open, "row")}, written with the current suggestion.`
        : "Every row is decided.",
    );
    if (!(await ask("export-dialog"))) return;
    notice("Writing the file…");
    const response = await request("export", {
      format: $("format").value,
      vocabulary: $("vocabulary").value,
    });
    const name = response.headers.get("Content-Disposition").match(/filename(?:\*=utf-8''|=")([^"]+)/)[1];
    const link = h("a", {
      href: URL.createObjectURL(await response.blob()),
      download: decodeURIComponent(name),
    });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    notice(`Exported ${link.download}.`);
  }

  async #fetchOrder(listing) {
    const { items, total, statuses } = await get("items", listing);
    for (const option of [...$("status").options].slice(1)) {
      option.text = `${option.dataset.name} (${number(statuses[option.value])})`;
    }
    this.#total = total;
    return items;
  }

  async #fetchRows(items, forced = false) {
    const status = await get("rows", [["reviewer", this.reviewer], ...items.map((item) => ["item", item])]);
    this.#showStatus(status);
    this.table.update(status.rows, status.revision, forced);
  }

  #pollIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(async () => {
      this.#pollIn(POLL);
      if (!document.hidden) await this.#catchUp().catch((error) => notice(error.message, { failed: true }));
    }, delay);
  }

  /** Other reviewers' decisions, and better suggestions. */
  async #catchUp() {
    await this.#fetchRows([]);
    const [{ revision }, listing] = [this.#status, this.#listing];
    if (revision !== this.#drawnAt) await this.#fetchRows(this.table.forget());
    this.#drawnAt = revision;
    if (revision === this.#listedAt || performance.now() < this.#nextReorder) return;
    this.#nextReorder = performance.now() + this.table.order.length / ROWS_A_MILLISECOND;
    const items = await this.#fetchOrder(listing);
    if (listing === this.#listing) this.table.reorder(items);
    if (!this.table.selected.size) this.#listedAt = revision;
  }

  #showStatus(status) {
    if (status.revision < this.#status.revision) return;
    const { counts } = (this.#status = status);
    for (const input of $("states").elements) fill(input.nextElementSibling, number(counts[input.value]));
    Object.assign($("progress"), { max: counts.all, value: counts.all - counts.open });
    fill($("decided"), `${number(counts.all - counts.open)} of ${number(counts.all)} decided`);
    for (const kind of ["undo", "redo"])
      document.querySelector(`[data-command=${kind}]`).disabled = !status[kind];
  }

  #showCursor() {
    // While a row is on its way, the last one stays, which spares the eye a flash.
    if (this.table.row || !this.table.order.length)
      this.detail.show(this.table.row, this.table.order[this.table.cursor + 1]);
    this.#showScope();
  }

  #showScope() {
    const { selected, order, cursor } = this.table;
    const more = this.#total > order.length + 1000 ? `, the first of ${number(this.#total)}` : "";
    const place = order.length ? `Row ${number(cursor + 1)} of ${number(order.length)}${more}` : "No rows";
    fill($("scope"), selected.size ? h("b", `${number(selected.size)} selected`) : place);
    fill($("approve-what"), this.detail.picked ? `Approve “${this.detail.picked.label}”` : "Approve");
  }
}

function described(row) {
  const verdict = { approved: termNames(row), "none fits": "none fits" }[row.state] ?? "still open";
  return row.comment ? `${verdict} (${row.comment})` : verdict;
}
