// The card of tables, of which one shows at a time.
import { choice, element } from "./elements.js";
import { searchBox } from "./search.js";
import { Table } from "./table.js";

/**
 * @import { Search } from "./search.js"
 * @import { Column, TableOptions } from "./table.js"
 */

export class Tabs {
  /** @param {Search} search */
  constructor(search) {
    this.search = search;
    /** @type {Map<string, () => {node: HTMLElement, scroller: HTMLElement}>} */
    this.makers = new Map();
  }

  /**
   * One without rows is left out. It is made when it first shows.
   * @template Item @param {string} name @param {Item[]} items @param {Column<Item>[]} columns @param {TableOptions<Item>} options
   */
  add(name, items, columns, options) {
    const { view } = this.search;
    if (!view.pictures.some(Boolean)) options.follow = undefined;
    /** @type {Table<Item> | undefined} */
    let table;
    if (items.length > 0)
      this.makers.set(name, () => (table ??= new Table(view, name, columns, items, options)));
  }

  card() {
    const { view } = this.search;
    const names = choice(view, "tab", [...this.makers.keys()]);
    const shown = element("div");
    /** @type {Map<HTMLElement, [number, number]>} An element that leaves the page forgets this. */
    const places = new Map();
    view.watch(names.chosen, () => {
      const last = /** @type {HTMLElement | null} */ (shown.querySelector(".scroll"));
      if (last) places.set(last, [last.scrollLeft, last.scrollTop]);
      const table = this.makers.get(names.chosen())?.();
      shown.replaceChildren(table?.node ?? "");
      table?.scroller.scrollTo(...(places.get(table.scroller) ?? [0, 0]));
    });
    const bar = element(
      "div",
      { class: "bar" },
      element("h2", {}, "Tables"),
      names.node,
      searchBox(this.search, "Search the tables"),
    );
    return element("section", { id: "tables" }, bar, shown);
  }
}
