// A table that can be sorted and searched, and that keeps its order and place when its rows change.
import { button, element, note } from "./elements.js";
import { parseQuery } from "./search.js";
import { whole } from "./text.js";

/** @import { View } from "./view.js" */

/**
 * @template Item
 * @typedef {[name: string, value: (item: Item) => string | number, text?: (value: number, item: Item) => string]} Column
 *   A column with `text` holds numbers.
 */

/**
 * @template Item
 * @typedef {{sortedBy?: string, follow?: (item: Item) => void, ranksOf?: (item: Item) => number[],
 *   remark?: string, ignoresSearch?: boolean}} TableOptions
 */

const ROWS_AT_ONCE = 200;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/** @template Item */
export class Table {
  /** @param {View} view @param {string} key Of its order in the view. @param {Column<Item>[]} columns @param {Item[]} items @param {TableOptions<Item>} options */
  constructor(view, key, columns, items, options = {}) {
    this.view = view;
    this.key = key;
    this.columns = columns;
    this.items = items;
    this.options = options;
    /** @type {Item[]} */
    this.chosen = [];
    this.body = element("tbody");
    this.heads = columns.map(([name, , text], i) =>
      element(
        "th",
        { scope: "col", class: text ? "number" : "" },
        button(name, () => this.sortBy(i + 1)),
      ),
    );
    this.more = button("Show more", () => this.addRows(ROWS_AT_ONCE));
    this.count = element("span");
    const table = element(
      "table",
      {},
      element("thead", {}, element("tr", {}, ...this.heads)),
      this.body,
    );
    this.scroller = element("div", { class: "scroll" }, table, this.more);
    this.node = element("div", {}, this.scroller, note(this.count, options.remark ?? ""));
    this.refill();
    view.watch(
      () => [this.order, this.query],
      () => this.refill(),
    );
  }

  get query() {
    return this.options.ignoresSearch ? "" : this.view.query;
  }

  /** The column from 1, negative if descending; or 0. */
  get order() {
    const order = this.view.sorts[this.key];
    if (this.columns[Math.abs(order) - 1]) return order;
    return -1 - this.columns.findIndex(([name]) => name === this.options.sortedBy);
  }

  /** @param {number} column */
  sortBy(column) {
    const first = this.columns[column - 1][2] ? -column : column;
    const order = Math.abs(this.order) === column ? -this.order : first;
    this.view.jump(() => (this.view.sorts = { ...this.view.sorts, [this.key]: order }));
    this.refill();
  }

  /** @param {Item[]} items */
  show(items) {
    this.items = items;
    this.refill();
  }

  refill() {
    const { columns, order, scroller } = this;
    const { hasWords, hasRanks, fits, fitsRank } = parseQuery(this.query);
    const ranksOf = hasRanks ? this.options.ranksOf : undefined;
    const texts = columns.filter(([, , text]) => !text);
    this.chosen = this.items.filter(
      (item) =>
        (!ranksOf || ranksOf(item).some(fitsRank)) &&
        (!hasWords || fits(texts.map(([, value]) => value(item)).join("\n"))),
    );
    this.heads.forEach((head) => head.removeAttribute("aria-sort"));
    if (order !== 0) {
      const [, value, text] = columns[Math.abs(order) - 1];
      this.heads[Math.abs(order) - 1].setAttribute(
        "aria-sort",
        order < 0 ? "descending" : "ascending",
      );
      this.chosen.sort(
        (a, b) =>
          Math.sign(order) *
          (text ? +value(a) - +value(b) : COLLATOR.compare(`${value(a)}`, `${value(b)}`)),
      );
    }
    const [shown, { scrollTop, scrollLeft }] = [this.body.rows.length, scroller];
    this.body.replaceChildren();
    this.addRows(Math.max(shown, ROWS_AT_ONCE));
    scroller.scrollTo(scrollLeft, scrollTop);
  }

  /** The first cell of a row that leads somewhere is a button, for the keyboard. @param {number} count */
  addRows(count) {
    const { body, chosen, items } = this;
    const { follow } = this.options;
    for (const item of chosen.slice(body.rows.length, body.rows.length + count)) {
      const cells = this.columns.map(([, value, text], i) => {
        const content = text?.(+value(item), item) ?? `${value(item)}`;
        const inside = follow && i === 0 ? element("button", {}, content || "–") : content;
        return element("td", { class: text ? "number" : "" }, inside);
      });
      const row = body.appendChild(element("tr", follow ? { class: "link" } : {}, ...cells));
      row.addEventListener("click", () => follow?.(item));
    }
    this.more.hidden = body.rows.length === chosen.length;
    this.count.textContent =
      (chosen.length < items.length
        ? `The search finds ${whole(chosen.length)} of ${whole(items.length)} rows. `
        : "") +
      (this.more.hidden ? "" : `${whole(body.rows.length)} of ${whole(chosen.length)} rows show. `);
  }
}
