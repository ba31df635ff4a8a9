/** The list of metrics, with their newest values. Rows stay in place, so they keep the focus. */

import { element } from "../web/dom.js";
import { formatValue } from "../web/units.js";
import { groupOf } from "./graph.js";
import { EACH, mainEntry } from "./layout.js";
import { valueAt } from "./store.js";

/** @import { Board } from "./board.js" */
/** @import { Metric } from "./feed.js" */
/** @import { Entry } from "./layout.js" */
/** @import { Store } from "./store.js" */

/**
 * @param {Board} board
 * @param {Entry} entry
 * @param {string} label
 */
function row(board, entry, label) {
    const name =
        entry.subject && entry.subject !== EACH ? `${entry.metric}:${entry.subject}` : entry.metric;
    const value = element("span", { class: "number soft" });
    const button = element(
        "button",
        { type: "button", class: "quiet metric", title: name, "aria-haspopup": "menu" },
        element("span", { class: "ellipsis" }, label),
        value,
    );
    board.offer(button, entry);
    return { button, value };
}

/** A metric's row and, once it is unfolded, one for each of its subjects. */
class Branch {
    /** @type {Map<string, ReturnType<typeof row>>} */
    #rows = new Map();
    #subjects = element("div", { class: "subjects", hidden: true });
    #metric;
    #store;
    #board;
    #main;
    #fold;

    /**
     * @param {Metric} metric
     * @param {Store} store
     * @param {Board} board
     */
    constructor(metric, store, board) {
        this.#metric = metric;
        this.#store = store;
        this.#board = board;
        const { name, title, subjectKind, hasTotal } = metric;
        this.#main = row(board, mainEntry(metric), title);
        this.#fold = element("button", {
            type: "button",
            class: "quiet fold",
            "aria-label": `${title}, by ${subjectKind}`,
            "aria-expanded": "false",
            onclick: () => {
                this.#fold.ariaExpanded = String(this.#subjects.hidden);
                this.#subjects.hidden = !this.#subjects.hidden;
                this.update();
            },
        });
        if (subjectKind && hasTotal) {
            const each = row(board, { metric: name, subject: EACH }, `Each ${subjectKind}`);
            this.#subjects.append(each.button);
        }
        const children = [this.#fold, this.#main.button, this.#subjects];
        this.element = element("div", { class: "branch" }, ...children);
    }

    update() {
        const { name, unit, hasTotal, subjectKind, absence } = this.#metric;
        const isAvailable = this.#store.isAvailable(name);
        const { button, value } = this.#main;
        const total = formatValue(valueAt(this.#store.find(name, ""), this.#store.end), unit);
        button.disabled = !isAvailable;
        button.title = isAvailable ? name : `Not available: ${absence}`;
        value.textContent = !isAvailable ? "not available" : hasTotal ? total : "";
        this.#fold.hidden = !isAvailable || !subjectKind;
        if (!this.#subjects.hidden) this.#updateSubjects();
    }

    #updateSubjects() {
        const { name, unit } = this.#metric;
        const present = new Map(
            this.#store
                .subjectsOf(name)
                .map((series) => [series.subject, valueAt(series, this.#store.end)]),
        );
        for (const [subject, value] of present) {
            if (Number.isNaN(value) || this.#rows.has(subject)) continue;
            const added = row(this.#board, { metric: name, subject }, subject);
            this.#rows.set(subject, added);
            this.#subjects.append(added.button);
        }
        // Nothing moves under the pointer, or goes away during a drag.
        const isInUse = this.#subjects.matches(":hover, :has(:focus-visible)");
        for (const [subject, { button, value }] of this.#rows) {
            const newest = present.get(subject) ?? Number.NaN;
            value.textContent = formatValue(newest, unit);
            if (!Number.isNaN(newest) || isInUse) continue;
            button.remove();
            this.#rows.delete(subject);
        }
    }
}

export class Catalogue {
    element = element("nav", { class: "catalogue", "aria-label": "Metrics" });
    /** @type {Branch[]} */
    #branches = [];

    /**
     * @param {Store} store
     * @param {Board} board
     */
    constructor(store, board) {
        let group = "";
        for (const metric of store.metrics.values()) {
            if (group !== groupOf(metric.name)) {
                group = groupOf(metric.name);
                this.element.append(element("h2", {}, group));
            }
            const branch = new Branch(metric, store, board);
            this.#branches.push(branch);
            this.element.append(branch.element);
        }
    }

    update() {
        for (const branch of this.#branches) branch.update();
    }
}
