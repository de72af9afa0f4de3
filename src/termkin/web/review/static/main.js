// Starts the page, and ties keys and clicks to commands.

import { get } from "./api.js";
import { $, ask, fill, h, notice, pause } from "./dom.js";
import { Session } from "./session.js";
import { chooseFile } from "./start.js";

const TYPING_PAUSE = 120;

function commands(session) {
  const { table, detail } = session;
  const move = (by) => (event) => table.moveTo(table.cursor + by(), { extend: event.shiftKey });
  const browse = (step) => async (event) => {
    await table.ready();
    await detail.settled();
    step(event);
  };
  const focus = (id) => () => $(id).select();

  /** An edit with the picked term, if any. One that settles the row moves on to the next. */
  const judge =
    (kind, { relation, stays } = {}) =>
    async () => {
      await table.ready();
      if ($("search").value) await detail.settled();
      const { picked } = detail;
      if ($("search").value && !picked)
        return notice("No term is picked. Escape clears the search.", { failed: true });
      if (kind === "add" && !picked) {
        notice("Pick the term to add, from the candidates or a search. Then press + or Shift+Enter.");
        return $("search").focus();
      }
      const listed = table.selected.size ? undefined : picked?.relation; // It is to this row's text only.
      return edit({ kind, term: picked?.id, relation: relation ?? listed }, stays);
    };

  async function edit(change, stays) {
    const { selected, cursor, order } = table;
    const last = selected.size ? order.findLastIndex((item) => selected.has(item)) : cursor;
    if (!(await session.decide(change))) return false;
    if (document.activeElement === $("search")) $("grid").focus();
    if (!stays && last - cursor < table.rowsOnScreen) table.moveTo(last + 1);
  }

  async function comment() {
    await table.ready();
    $("comment").value = table.selected.size ? "" : (table.row?.comment ?? "");
    if (await ask("comment-dialog")) await edit({ kind: "comment", comment: $("comment").value }, true);
  }

  function escape() {
    if (detail.picked || $("search").value) detail.reset();
    else table.select([]);
  }

  const approveAs = (relation, key) => [[key], `Approve as ${relation}`, judge("relate", { relation })];
  // Each has its keys, what the help says of it, and what it does.
  return {
    next: [["ArrowDown", "j"], "Next row. With Shift, select on the way", move(() => 1)],
    previous: [["ArrowUp", "k"], "Previous row", move(() => -1)],
    pageDown: [["PageDown"], "", move(() => table.rowsOnScreen)],
    pageUp: [["PageUp"], "", move(() => -table.rowsOnScreen)],
    first: [["Home"], "", move(() => -Infinity)],
    last: [["End"], "", move(() => Infinity)],
    toggle: [["x", " "], "Select the row", () => table.toggle()],
    all: [["Ctrl+a"], "Select all that the filters list", () => table.select(table.order)],
    escape: [["Escape"], "Drop the picked term, or else the selection", escape],
    pick: [[..."123456789"], "Pick a candidate", browse((event) => detail.pickListed(event.key - 1))],
    parent: [["ArrowLeft"], "Pick the term's parent", browse(() => detail.toParent())],
    child: [["ArrowRight"], "Pick its child", browse(() => detail.toChild())],
    stepOn: [["]"], "Next candidate, parent or child", browse(() => detail.step(1))],
    stepBack: [["["], "Previous candidate, parent or child", browse(() => detail.step(-1))],
    search: [["/"], "Search the ontology. Enter approves, Shift+Enter adds", focus("search")],
    approve: [["a", "Enter"], "Approve the picked term, or else the suggestion", judge("approve")],
    exact: approveAs("exact", "e"),
    broader: approveAs("broader", "b"),
    narrower: approveAs("narrower", "w"),
    related: approveAs("related", "t"),
    add: [["+", "="], "Add the picked term as a second one", judge("add", { stays: true })],
    reject: [["r"], "Reject the term, and see the next best", judge("reject", { stays: true })],
    none: [["n"], "None fits", () => edit({ kind: "none" })],
    comment: [["c"], "Comment", comment],
    reopen: [["o"], "Reopen: drop the decision and the rejections", () => edit({ kind: "reopen" }, true)],
    undo: [["u", "Ctrl+z"], "Undo your last action", () => session.turn("undo")],
    redo: [["y", "Ctrl+y"], "Redo", () => session.turn("redo")],
    filter: [["f"], "Filter the rows", focus("words")],
    export: [["s"], "Export", () => session.export()],
    help: [["?"], "This list", () => ask("help-dialog")],
    rename: [[], "", () => session.askName()],
  };
}

function listen(session) {
  const { table, detail } = session;
  const all = commands(session);
  const byKey = new Map(Object.entries(all).flatMap(([name, [keys]]) => keys.map((key) => [key, name])));
  let queue = Promise.resolve();
  let failures = 0;
  let isOpening = false;

  /** One at a time, however fast the keys come. If one fails or gives false, those behind it are dropped. */
  function run(task) {
    const before = failures;
    queue = queue.then(async () => {
      try {
        if (failures === before && (await task()) === false) failures += 1;
      } catch (error) {
        failures += 1;
        notice(error.message, { failed: true });
      }
    });
  }
  const command = (name, event) => run(() => all[name][2](event));

  document.addEventListener("keydown", (event) => {
    const { target, shiftKey } = event;
    if (event.isComposing || event.altKey || target.closest("dialog") || isOpening) return;
    const plain = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const key = event.ctrlKey || event.metaKey ? `Ctrl+${plain}` : plain;
    let name = key === "Ctrl+z" && shiftKey ? "redo" : byKey.get(key);
    if (target.matches("input[type=search], select")) {
      const inSearch = { ArrowDown: "stepOn", ArrowUp: "stepBack", Enter: shiftKey ? "add" : "approve" };
      name = target === $("search") ? inSearch[key] : undefined;
      if (target.matches("input") && !name && ["Escape", "Enter"].includes(key)) {
        event.preventDefault();
        $("grid").focus();
      }
    } else if (target !== $("grid") && target !== document.body && !/^(\S|Ctrl\+.|Escape)$/.test(key)) {
      return; // Enter, the space bar and the arrows belong to the control that has the focus.
    }
    if (!name) return;
    event.preventDefault();
    // Holding a key down goes on moving, but never on deciding.
    if (event.repeat && !/^(Arrow|Page|[jk[\]]$)/.test(key)) return;
    command(name, event);
    // What is typed for a field that has yet to open must not be taken for commands.
    if (["search", "filter", "comment"].includes(name)) {
      isOpening = true;
      queue.then(() => (isOpening = false));
    }
  });

  document.addEventListener("click", (event) => {
    const { target, shiftKey, ctrlKey, metaKey } = event;
    const [button, row, option] = ["[data-command]", "#rows .row", "[role=option]"].map((each) =>
      target.closest(each),
    );
    // After a mouse click, the keys work on the table again.
    if (event.detail && (button || option || target.closest("#grid, #states, #term button"))) {
      $("grid").focus({ preventScroll: true });
    }
    if (button) command(button.dataset.command, event);
    if (option) run(() => detail.pickListed(option.value));
    if (target === $("all")) run(() => table.select(table.selected.size ? [] : table.order));
    if (row) {
      run(() => table.moveTo(row.index, { extend: shiftKey }));
      if (!shiftKey && (ctrlKey || metaKey || target.closest(".tick"))) command("toggle");
    }
  });

  let typing;
  $("filters").addEventListener("submit", (event) => event.preventDefault());
  $("filters").addEventListener("input", ({ target }) => {
    const mine = (typing = pause(target === $("words") ? TYPING_PAUSE : 0));
    run(() => mine.then(() => (mine === typing ? session.list() : null)));
  });
  $("search").addEventListener("input", () => detail.search($("search").value));
  $("comment").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    $("comment-dialog").close("yes");
  });

  const names = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", " ": "Space" };
  const shown = (keys) =>
    (keys.length > 2 ? ["1 to 9"] : keys).map((key) =>
      h("kbd", names[key] ?? key.replace(/\b\w$/, (last) => last.toUpperCase())),
    );
  const explained = Object.values(all).filter(([, help]) => help);
  fill(
    $("keys"),
    explained.flatMap(([keys, help]) => [h("dt", shown(keys)), h("dd", help)]),
  );
  run(() => session.list());
}

let about = await get("about");
fill($("ontology"), `to ${about.ontology}`);
if (!about.name) {
  await chooseFile();
  about = await get("about");
}
document.title = `${about.name} · termkin review`;
fill($("name"), about.name).title = `Decisions are saved in ${about.database}`;
for (const id of ["tools", "filters", "work", "actions"]) $(id).hidden = false;
for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
  const field = $("filters").elements.namedItem(name);
  if (field) field.value = value;
}
$("grid").focus();
listen(new Session(about.reviewer));
