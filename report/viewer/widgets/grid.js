/** A table of branches that open, with a cursor that the mouse and the keys move. */

import { element, fill } from "../../web/dom.js";
import { heaviestChain } from "../analysis/branch.js";
import { moveByKey, VirtualList } from "./list.js";

/** @import { Child } from "../../web/dom.js" */
/** @import { Branch } from "../analysis/branch.js" */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} class
 * @property {(branch: Branch) => Child[]} cell
 * @property {(branch: Branch) => number} [rank] lets the rows be sorted by it, the highest first
 * @property {boolean} [isTree] indented, with the handle that opens the row
 *
 * @typedef {object} Handlers
 * @property {(branch: Branch) => void} select
 * @property {(branch: Branch) => void} activate
 */

const ROW_HEIGHT = 23;
let gridCount = 0;

/** @param {Branch} branch */
function identify(branch) {
    return branch.path.join("\n");
}

export class Grid {
    #id = `grid${gridCount++}`;
    #header = element("div", { class: "grid-header", role: "row" });
    /** @type {Column[]} */
    #columns = [];
    /** @type {Branch[]} */
    #roots = [];
    /** @type {Branch[]} */
    #rows = [];
    /** @type {Set<Branch>} */
    #open = new Set();
    /** @type {Branch | undefined} */
    #cursor;
    #sortedBy = "";

    /**
     * @param {string} label
     * @param {Handlers} handlers
     */
    constructor(label, handlers) {
        this.handlers = handlers;
        this.list = new VirtualList(
            ROW_HEIGHT,
            (index) => this.#makeRow(index),
            (rows) => this.#styleRows(rows),
        );
        this.list.element.tabIndex = -1;
        const onkeydown = (/** @type {KeyboardEvent} */ event) => this.#onKey(event);
        const attributes = { class: "grid", role: "treegrid", "aria-label": label, tabindex: 0 };
        this.element = element(
            "div",
            { ...attributes, onkeydown },
            this.#header,
            this.list.element,
        );
    }

    get cursor() {
        return this.#cursor;
    }

    /**
     * Rows with the same path as before stay open and selected.
     * @param {Column[]} columns the first that has a rank sorts them, until the user picks another
     * @param {Branch[]} roots
     */
    show(columns, roots) {
        const wasOpen = new Set([...this.#open].map(identify));
        const cursor = this.#cursor && identify(this.#cursor);
        const key = this.#cursor?.key;
        this.#columns = columns;
        this.#roots = roots;
        this.#open.clear();
        for (const waiting = wasOpen.size ? [...roots] : []; waiting.length; ) {
            const branch = /** @type {Branch} */ (waiting.pop());
            if (!wasOpen.has(identify(branch))) continue;
            this.#open.add(branch);
            for (const child of branch.children) waiting.push(child);
        }
        this.#cursor = undefined;
        this.#layOut();
        if (key !== undefined)
            this.#cursor = this.#rows.find((row) => row.key === key && identify(row) === cursor);
        this.list.restyle();
    }

    /**
     * Opens the way to a branch, and puts the cursor on it.
     * @param {Branch} branch
     */
    reveal(branch) {
        for (let above = branch.parent; above; above = above.parent) this.#open.add(above);
        this.#cursor = branch;
        this.#layOut();
        this.list.reveal(this.#rows.indexOf(branch), true);
    }

    /** @param {Branch[]} branches */
    open(branches) {
        for (const branch of branches) this.#open.add(branch);
        this.#layOut();
    }

    #layOut() {
        const ranked = this.#columns.filter((column) => column.rank);
        const sorter = ranked.find(({ title }) => title === this.#sortedBy) ?? ranked[0];
        const rank = sorter?.rank ?? (() => 0);
        /** @param {Branch[]} branches */
        const lastFirst = (branches) => branches.toSorted((a, b) => rank(b) - rank(a)).reverse();
        this.#rows = [];
        for (const waiting = lastFirst(this.#roots); waiting.length; ) {
            const branch = /** @type {Branch} */ (waiting.pop());
            this.#rows.push(branch);
            if (this.#open.has(branch))
                for (const child of lastFirst(branch.children)) waiting.push(child);
        }
        fill(
            this.#header,
            ...this.#columns.map((column) => this.#makeTitle(column, column === sorter)),
        );
        this.element.ariaRowCount = `${this.#rows.length + 1}`;
        this.list.reset(this.#rows.length);
    }

    /**
     * @param {Column} column
     * @param {boolean} isSorter
     */
    #makeTitle(column, isSorter) {
        const onclick = () => {
            this.#sortedBy = column.title;
            this.#layOut();
            this.list.reveal(0);
            this.element.focus();
        };
        return element(
            "span",
            { class: column.class, role: "columnheader", "aria-sort": isSorter && "descending" },
            column.rank
                ? element("button", { type: "button", onclick }, column.title)
                : column.title,
        );
    }

    /** @param {Branch} branch */
    #level(branch) {
        return branch.depth - this.#roots[0].depth;
    }

    /** @param {number} index */
    #makeRow(index) {
        const branch = this.#rows[index];
        const handle = element("span", {
            class: "handle",
            onclick: (/** @type {MouseEvent} */ event) => this.#toggle(branch, event.shiftKey),
            ondblclick: (/** @type {MouseEvent} */ event) => event.stopPropagation(),
        });
        const cells = this.#columns.map((column) =>
            element(
                "span",
                { class: column.class, role: "gridcell" },
                column.isTree && handle,
                ...column.cell(branch),
            ),
        );
        const attributes = {
            id: `${this.#id}-${index}`,
            class: "row",
            role: "row",
            "aria-rowindex": index + 2,
            "aria-level": this.#level(branch) + 1,
            "aria-expanded": branch.hasChildren && `${this.#open.has(branch)}`,
            style: { "--level": this.#level(branch) },
            onclick: () => this.#select(branch),
            ondblclick: () => this.handlers.activate(branch),
        };
        return element("div", attributes, ...cells);
    }

    /** @param {Map<number, HTMLElement>} rows */
    #styleRows(rows) {
        let shallowest = Infinity;
        this.element.removeAttribute("aria-activedescendant");
        for (const [index, row] of rows) {
            const isCursor = this.#rows[index] === this.#cursor;
            row.ariaSelected = `${isCursor}`;
            if (isCursor) this.element.setAttribute("aria-activedescendant", row.id);
            shallowest = Math.min(shallowest, this.#level(this.#rows[index]));
        }
        // Deep in a tree, the indentation that all rows in sight share is only in the way.
        this.element.style.setProperty("--shared-level", `${rows.size ? shallowest : 0}`);
    }

    /** @param {Branch} branch */
    #select(branch) {
        this.#cursor = branch;
        this.list.reveal(this.#rows.indexOf(branch));
        this.handlers.select(branch);
    }

    /**
     * Opening goes on while there is no choice, or with `followsHeaviest` to the end.
     * @param {Branch} branch
     * @param {boolean} followsHeaviest
     */
    #toggle(branch, followsHeaviest) {
        if (followsHeaviest) {
            this.open(heaviestChain(branch));
        } else if (this.#open.delete(branch)) {
            this.#layOut();
        } else {
            const chain = [branch];
            while (chain[0].children.length === 1) chain.unshift(chain[0].children[0]);
            this.open(chain);
        }
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        if (event.target instanceof HTMLButtonElement || event.altKey) return;
        const cursor = this.#cursor;
        const index = cursor ? this.#rows.indexOf(cursor) : -1;
        const moved = moveByKey(event.key, index, this.list);
        if (moved !== undefined) this.#select(this.#rows[moved]);
        else if (!cursor) return;
        else if (event.key === "Enter") this.handlers.activate(cursor);
        else if (event.key === "*") this.#toggle(cursor, true);
        else if (event.key === "ArrowRight" && cursor.hasChildren) {
            if (this.#open.has(cursor)) this.#select(this.#rows[index + 1]);
            else this.#toggle(cursor, false);
        } else if (event.key === "ArrowLeft") {
            if (this.#open.has(cursor)) this.#toggle(cursor, false);
            else if (cursor.parent && this.#level(cursor) > 0) this.#select(cursor.parent);
        } else return;
        event.preventDefault();
    }
}
