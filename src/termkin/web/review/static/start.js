// The page before any file is open.

import { request } from "./api.js";
import { $, fill, h } from "./dom.js";

/** Resolves once the server has opened a dropped or chosen file. */
export function chooseFile() {
  const form = $("start");
  const listening = new AbortController();
  const on = (target, type, listener) =>
    target.addEventListener(type, listener, { signal: listening.signal });
  let file;
  form.hidden = false;

  return new Promise((resolve) => {
    async function send(chosen) {
      if (!chosen || !$("opening").hidden) return;
      if (chosen !== file) fill($("column"));
      file = chosen;
      $("opening").hidden = false;
      fill($("start-message"), `Opening ${file.name}. Texts without a term are mapped first.`).className =
        "soft";
      try {
        const query = { name: file.name, column: $("column").value, sheet: $("sheet").value };
        await request("upload", query, { method: "POST", body: file });
        form.hidden = true;
        listening.abort();
        resolve();
      } catch (error) {
        const columns = error.body?.columns;
        if (columns)
          fill(
            $("column"),
            columns.map((name) => h("option", { value: name }, name)),
          );
        $("choose-column").hidden = !$("column").length;
        $("retry").hidden = false;
        const message = columns ? `Which column of ${file.name} holds the texts?` : error.message;
        fill($("start-message"), message).className = columns ? "" : "failed";
      } finally {
        $("opening").hidden = true;
      }
    }

    on($("file"), "change", () => send($("file").files[0]));
    on(form, "submit", (event) => {
      event.preventDefault();
      send(file);
    });
    for (const type of ["dragover", "dragleave", "drop"]) {
      on(document, type, (event) => {
        event.preventDefault();
        form.classList.toggle("over", type === "dragover");
        if (type === "drop") send(event.dataTransfer.files[0]);
      });
    }
  });
}
