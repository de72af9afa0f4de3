// How a row, a candidate and a term are drawn.

import { confidence, counted, h, number, when } from "./dom.js";

const SYNONYMS = 8;
const DONE = {
  approve: "Approved",
  add: "Term added",
  relate: "Relation set",
  reject: "Rejected",
  none: "Marked as none fits",
  comment: "Commented",
  reopen: "Reopened",
  import: "Read from the file",
};
export const pastTense = (kind) => DONE[kind] ?? kind;

export function subject(row, about) {
  const facts = [row.code, row.rows > 1 && counted(row.rows, "row")].filter(Boolean).join(" · ");
  const verdict = `${row.state === "approved" ? "Approved" : "None fits, decided"} by ${row.reviewer} ${when(row.date)}`;
  const term = about?.subject;
  const fields = [
    ...(term
      ? Object.entries({
          definition: term.definition,
          synonyms: names(term.synonyms, "text"),
          parents: names(term.parents, "label"),
        })
      : []),
    ...(about?.fields ?? []),
    ...(about?.history ?? []).map((action) => [
      pastTense(action.kind),
      `${action.reviewer}, ${when(action.date)}`,
    ]),
  ].filter(([, value]) => value);
  return [
    h("h2", row.text.trim() || h("i.soft", "An empty text")),
    row.reviewer ? h("p.decided", verdict) : h("p.soft", [facts, row.reason].filter(Boolean).join(" · ")),
    row.comment && h("p.comment", row.comment),
    fields.length &&
      h(
        "dl",
        { tabIndex: 0 },
        fields.flatMap(([name, value]) => [h("dt", name), h("dd", value)]),
      ),
  ];
}

const names = (things, key) => things.map((thing) => thing[key]).join("; ");

export function option(term, index, isActive) {
  const source = term.matched_scope === "known" ? "chosen for" : "matched";
  const isSynonym = term.matched_name && term.matched_name !== term.label;
  return h(
    `li.${term.rejected ? "rejected" : term.chosen ? "chosen" : ""}`,
    { id: `candidate-${index}`, role: "option", ariaSelected: isActive, value: index },
    h("kbd", index < 9 && `${index + 1}`),
    h("b", term.label ?? term.id),
    term.rejected ? h("span.tag.bad", "rejected") : term.confidence != null && confidence(term.confidence),
    h(
      "small",
      [term.id, term.relation, term.parents?.length && `in ${term.parents.join(", ")}`]
        .filter(Boolean)
        .join(" · "),
    ),
    isSynonym && h("small", `${source} `, h("mark", term.matched_name)),
    term.differences && h("small", "differs in ", h("mark", term.differences)),
    term.ancestor && h("small", `both under ${term.ancestor}`),
    term.definition && h("small.definition", term.definition),
  );
}

export function card(term, pick) {
  const links = (terms) =>
    terms.map((other) => {
      const onclick = () => pick(other, terms);
      return h(
        "li",
        h(
          "button",
          { onclick, title: other.id },
          other.label,
          other.descendants > 0 && h("small", number(other.descendants)),
        ),
      );
    });
  const section = (title, key, list) =>
    list.childElementCount > 0 && [h("h3", title, key && h("kbd", key)), list];
  const synonyms = term.synonyms.map(({ text, scope }) =>
    h("li", text, scope !== "exact" && h("small", scope)),
  );
  const more = synonyms.splice(SYNONYMS);
  return [
    h("h2", term.label),
    h("p.soft", `${term.id} · ${term.ontology}`, term.obsolete && h("span.tag.bad", "obsolete")),
    term.definition ? h("p", term.definition) : h("p.soft", "No definition."),
    section("Replaced by", "", h("ul.links", links(term.replaced_by))),
    section("Path", "", h("ol.path", links(term.path))),
    section("Parents", "←", h("ul.links", links(term.parents))),
    section("Synonyms", "", h("ul.synonyms", synonyms)),
    more.length && h("details", h("summary", `${more.length} more`), h("ul.synonyms", more)),
    section(`Children (${number(term.child_count)})`, "→", h("ul.links", links(term.children))),
  ].flat();
}
