/** A list of any length, of which only the rows in sight exist. */

import { element } from "../../web/dom.js";

const SPARE_ROWS = 4;

export class VirtualList {
    /** @type {Map<number, HTMLElement>} */
    #rows = new Map();
    #content = element("div", { class: "list-content" });
    count = 0;

    /**
     * @param {number} rowHeight
     * @param {(index: number) => HTMLElement} makeRow
     * @param {(rows: Map<number, HTMLElement>) => void} [onShow] told which rows now exist
     */
    constructor(rowHeight, makeRow, onShow = () => {}) {
        this.rowHeight = rowHeight;
        this.makeRow = makeRow;
        this.onShow = onShow;
        const attributes = { class: "list", style: { "--row-height": `${rowHeight}px` } };
        this.element = element(
            "div",
            { ...attributes, onscroll: () => this.#show() },
            this.#content,
        );
        new ResizeObserver(() => this.#show()).observe(this.element);
    }

    /** Makes all rows anew. */
    reset(count = this.count) {
        this.count = count;
        this.#rows.clear();
        this.#content.replaceChildren();
        this.#content.style.height = `${count * this.rowHeight}px`;
        this.#show();
    }

    /** The number of rows that fit. */
    get pageSize() {
        return Math.max(Math.floor(this.element.clientHeight / this.rowHeight), 1);
    }

    /**
     * Scrolls as little as it takes, or else puts the row in the middle.
     * @param {number} index
     */
    reveal(index, isCentred = false) {
        const { scrollTop, clientHeight } = this.element;
        const top = index * this.rowHeight;
        const lowest = top + this.rowHeight - clientHeight;
        this.element.scrollTop = isCentred
            ? (top + lowest) / 2
            : Math.min(Math.max(scrollTop, lowest), top);
        this.#show();
    }

    /** Tells `onShow` again, which may restyle the rows. */
    restyle() {
        this.onShow(this.#rows);
    }

    #show() {
        const top = Math.floor(this.element.scrollTop / this.rowHeight);
        const first = Math.max(top - SPARE_ROWS, 0);
        const end = Math.min(top + this.pageSize + SPARE_ROWS, this.count);
        for (const [index, row] of this.#rows) {
            if (index >= first && index < end) continue;
            row.remove();
            this.#rows.delete(index);
        }
        // From the last, so that the document's order is the list's.
        for (let index = end - 1; index >= first; index--) {
            if (this.#rows.has(index)) continue;
            const row = this.makeRow(index);
            row.style.top = `${index * this.rowHeight}px`;
            this.#content.insertBefore(row, this.#rows.get(index + 1) ?? null);
            this.#rows.set(index, row);
        }
        this.restyle();
    }
}

/**
 * Where a key moves the cursor of a list, or undefined if it is no such key.
 * @param {string} key
 * @param {number} index
 * @param {VirtualList} list
 */
export function moveByKey(key, index, { count, pageSize }) {
    /** @type {Record<string, number | undefined>} */
    const steps = {
        ArrowDown: 1,
        ArrowUp: -1,
        PageDown: pageSize,
        PageUp: -pageSize,
        End: count,
        Home: -count,
    };
    const step = steps[key];
    return step && count ? Math.min(Math.max(index + step, 0), count - 1) : undefined;
}
