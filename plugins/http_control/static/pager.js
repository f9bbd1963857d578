// The reader's place in a paged list.

import { button, el } from "./dom.js";

export class Pager {
  #cursors = [];

  get cursor() {
    return this.#cursors.at(-1);
  }

  reset() {
    this.#cursors = [];
  }

  /** Buttons for the pages around this one, if there are any. */
  controls(next, refresh) {
    if (!next && !this.cursor) return null;
    const turn = (cursors) => () => {
      this.#cursors = cursors;
      refresh();
    };
    return el(
      "div.buttons.pager",
      button("Previous", turn(this.#cursors.slice(0, -1)), { disabled: !this.cursor }),
      el("span.faint", `Page ${this.#cursors.length + 1}`),
      button("Next", turn([...this.#cursors, next]), { disabled: !next }),
    );
  }
}
