/** Lines of code with their heat, and a map of where the hot ones are. */

import { element, fill } from "../../web/dom.js";
import { moveByKey, VirtualList } from "./list.js";

/** @import { Child } from "../../web/dom.js" */

/**
 * @typedef {object} ListingRow
 * @property {number} line of the source; 0 for none
 * @property {number} weight which makes it hot
 * @property {() => Child[]} cells
 * @property {string} [class]
 */

const ROW_HEIGHT = 20;
const MAX_MAP_MARKS = 200;

export class Listing {
    #header = element("div", { class: "grid-header", role: "row" });
    #map = element("div", { class: "heat-map", "aria-hidden": "true" });
    #note = element("p", { class: "listing-note", hidden: true });
    /** @type {ListingRow[]} */
    #rows = [];
    /** The indices of the rows with weight, the hottest first. @type {number[]} */
    #hottest = [];
    #cursor = -1;
    #line = 0;

    /**
     * @param {string} label
     * @param {(line: number) => void} onSelect
     */
    constructor(label, onSelect) {
        this.onSelect = onSelect;
        this.list = new VirtualList(
            ROW_HEIGHT,
            (index) => this.#makeRow(index),
            (rows) => {
                for (const [index, row] of rows) {
                    row.ariaSelected = `${index === this.#cursor}`;
                    row.classList.toggle(
                        "related",
                        this.#line > 0 && this.#rows[index].line === this.#line,
                    );
                }
            },
        );
        this.list.element.tabIndex = -1;
        this.list.element.addEventListener("scroll", () => {
            this.#header.scrollLeft = this.list.element.scrollLeft;
        });
        this.element = element(
            "div",
            {
                class: `listing ${label.toLowerCase()}`,
                role: "grid",
                "aria-label": label,
                tabindex: 0,
            },
            this.#header,
            element("div", { class: "listing-body" }, this.list.element, this.#map),
            this.#note,
        );
        this.element.addEventListener("keydown", (event) => this.#onKey(event));
    }

    /**
     * @param {[title: string, className: string][]} columns
     * @param {ListingRow[]} rows
     * @param {string} note
     */
    show(columns, rows, note) {
        this.#note.textContent = note;
        this.#note.hidden = !note;
        this.#rows = rows;
        this.#hottest = [...rows.keys()]
            .filter((index) => rows[index].weight)
            .sort((a, b) => rows[b].weight - rows[a].weight);
        this.#cursor = -1;
        fill(
            this.#header,
            ...columns.map(([title, name]) =>
                element("span", { class: name, role: "columnheader" }, title),
            ),
        );
        const marks = this.#hottest
            .slice(0, MAX_MAP_MARKS)
            .reverse()
            .map((index) =>
                element("span", {
                    style: {
                        top: `${(100 * index) / Math.max(rows.length, this.list.pageSize)}%`,
                        opacity: 0.3 + 0.7 * this.#heat(index),
                    },
                    onclick: () => this.#select(index, true),
                }),
            );
        fill(this.#map, ...marks);
        this.list.reset(rows.length);
    }

    /**
     * Goes to the hottest row of a line, unless the cursor is on that line. 0 is for any line.
     * @param {number} line
     */
    showLine(line) {
        this.#line = line;
        const rows = this.#rows;
        if (this.#cursor < 0 || (line && rows[this.#cursor].line !== line)) {
            const own =
                this.#hottest.find((index) => rows[index].line === line) ??
                rows.findIndex((row) => row.line === line);
            const index = line && own >= 0 ? own : this.#cursor < 0 ? (this.#hottest[0] ?? -1) : -1;
            if (index >= 0) {
                this.#cursor = index;
                this.list.reveal(index, true);
            }
        }
        this.list.restyle();
    }

    /**
     * Moves to the next cooler row, or with -1 the next hotter.
     * @param {number} step
     */
    stepByHeat(step) {
        const rank = this.#hottest.indexOf(this.#cursor);
        const index = this.#hottest.at(rank < 0 ? 0 : (rank + step) % this.#hottest.length);
        if (index !== undefined) this.#select(index, true);
    }

    /** @param {number} index */
    #heat(index) {
        const { weight } = this.#rows[index];
        return weight ? weight / this.#rows[this.#hottest[0]].weight : 0;
    }

    /** @param {number} index */
    #makeRow(index) {
        const row = this.#rows[index];
        const heat = row.weight ? 0.1 + 0.9 * this.#heat(index) : 0;
        const attributes = {
            class: `row ${row.class ?? ""}`,
            role: "row",
            style: { "--heat": heat },
        };
        const made = element(
            "div",
            { ...attributes, onclick: () => this.#select(index, false) },
            ...row.cells(),
        );
        for (const cell of made.children) cell.role = "gridcell";
        return made;
    }

    /**
     * @param {number} index
     * @param {boolean} isCentred
     */
    #select(index, isCentred) {
        this.#cursor = index;
        this.list.reveal(index, isCentred);
        this.onSelect(this.#rows[index].line);
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        if (event.ctrlKey || event.metaKey || event.altKey) return;
        const moved = moveByKey(event.key, this.#cursor, this.list);
        if (moved !== undefined) this.#select(moved, false);
        else if (event.key === "n" || event.key === "p")
            this.stepByHeat(event.key === "n" ? 1 : -1);
        else return;
        event.preventDefault();
    }
}
