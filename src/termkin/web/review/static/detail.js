// The row at the cursor: its candidates, the search, and the term that is being looked at.

import { get } from "./api.js";
import { card, option, subject } from "./cards.js";
import { $, fill, h, pause } from "./dom.js";

const TYPING_PAUSE = 60;
const MOVING_PAUSE = 15; // So that a row that is only passed over costs no request.
const READING_PAUSE = 120;

export class Detail {
  /** The term that the reviewer has picked out. Without one, commands are about the row's own terms. */
  picked = null;
  #row = null;
  #about = null;
  #ahead = null;
  #hits = null;
  #term = null;
  #among = []; // The list that `step` goes through.
  #below = []; // The way back down after steps up.
  #pending = {};

  /** `received(row, revision)` gets each fresh row. */
  constructor(received, changed) {
    Object.assign(this, { received, changed });
  }

  /** What there is to show of the `next` item is fetched beforehand. */
  show(row, next) {
    if (row === this.#row) return;
    const old = this.#row;
    this.#row = row;
    if (row?.item !== old?.item) {
      this.#about = this.#ahead?.row.item === row?.item ? this.#ahead : null;
      this.reset();
    }
    if (row && row.revision !== this.#about?.revision) {
      const stays = row.item === old?.item ? Promise.resolve() : pause(MOVING_PAUSE);
      const asked = stays.then(() => row === this.#row && get(`rows/${row.item}`));
      this.#latest("row", asked, (about) => {
        if (!about || about.row.item !== this.#row?.item) return;
        this.#about = about;
        this.received(about.row, about.revision);
        this.#draw();
      });
    }
    if (next !== undefined && next !== this.#ahead?.row.item) {
      const asked = pause(READING_PAUSE).then(() => row === this.#row && get(`rows/${next}`));
      this.#latest("ahead", asked, (about) => (this.#ahead = about || null));
    }
    this.#draw();
  }

  reset() {
    this.picked = this.#hits = this.#pending.search = null;
    $("search").value = "";
    this.#draw();
  }

  /** Resolves when all that has been asked for is on the screen. */
  async settled() {
    for (const kind of ["row", "search", "term"]) {
      for (let awaited; awaited !== this.#pending[kind];) await (awaited = this.#pending[kind]);
    }
  }

  search(text) {
    if (!text.trim()) return this.reset();
    const hits = pause(TYPING_PAUSE).then(() =>
      $("search").value === text ? get("search", { text }) : null,
    );
    this.#latest("search", hits, (found) => {
      this.#hits = found;
      this.pickListed(0);
    });
  }

  pickListed(index) {
    if (this.#listed[index] || this.#hits?.length === 0) this.#pick(this.#listed[index], this.#listed);
  }

  /** To the next or previous candidate, or after a step in the hierarchy, parent or child. */
  step(by) {
    const among = this.picked ? this.#among : this.#listed;
    const next = among[among.findIndex((term) => term.id === this.#shownId) + by];
    if (next) this.#pick(next, among, this.#below);
  }

  toParent() {
    const term = this.#term;
    if (term?.path?.length) this.#pick(term.path.at(-1), term.parents, [...this.#below, term.id]);
  }

  toChild() {
    const children = this.#term?.children ?? [];
    const child = children.find(({ id }) => id === this.#below.at(-1)) ?? children[0];
    if (child) this.#pick(child, children, this.#below.slice(0, -1));
  }

  #pick(term, among, below = []) {
    this.picked = term ?? null;
    this.#among = among;
    this.#below = below;
    this.#draw();
    $("candidates").querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** Use a response only if nothing of its kind has been asked for since. */
  #latest(kind, response, use, fail = () => {}) {
    const ifLatest = (then) => (value) => this.#pending[kind] === pending && then(value);
    const pending = response.then(ifLatest(use), ifLatest(fail));
    this.#pending[kind] = pending;
  }

  get #listed() {
    return this.#hits ?? this.#about?.candidates ?? this.#row?.terms ?? [];
  }

  get #shownId() {
    return (this.picked ?? this.#row?.terms[0] ?? this.#listed[0])?.id;
  }

  #draw() {
    const id = this.#shownId;
    const active = this.picked || this.#row?.terms.length ? id : null;
    replace(
      $("subject"),
      this.#row ? subject(this.#row, this.#about) : [h("p.soft", "No row matches the filters.")],
    );
    const options = this.#listed.map((term, index) => option(term, index, term.id === active));
    replace($("candidates"), options);
    $("candidates").dataset.empty = this.#hits ? "Nothing found." : this.#about ? "No candidates." : "";
    $("search").setAttribute(
      "aria-activedescendant",
      options.find((each) => each.ariaSelected === "true")?.id ?? "",
    );
    if (id !== this.#term?.id) this.#loadTerm(id);
    this.changed();
  }

  #loadTerm(id) {
    this.#term = { id };
    const draw = (term) => {
      if (!term) return fill($("term"));
      this.#term = term;
      fill(
        $("term"),
        card(term, (chosen, among) => this.#pick(chosen, among)),
      ).scrollTop = 0;
    };
    const fail = (error) => fill($("term"), h("p.soft", error.message));
    const asked = pause(MOVING_PAUSE).then(() => id && id === this.#term.id && get("term", { id }));
    this.#latest("term", asked, draw, fail);
  }
}

/** Leave what has not changed alone, so that a click or a text selection in it survives a refresh. */
function replace(element, children) {
  const draft = h("div", children);
  if (draft.innerHTML !== element.innerHTML) fill(element, [...draft.children]);
}
