/** The tables of the command line's summary. One that is unknown here still gets a card. */

import { element } from "../../web/dom.js";

/** @import { Child } from "../../web/dom.js" */
/** @import { SummaryTable } from "../data/model.js" */

/**
 * @param {string} id
 * @param {string} title
 * @param {Child} note
 * @param {Child[]} children
 */
export function card(id, title, note, ...children) {
    const header = element(
        "header",
        {},
        element("h2", {}, title),
        note && element("span", { class: "faint" }, note),
    );
    return element("section", { class: "card", "data-id": id }, header, ...children);
}

/**
 * The rows, each with its cells by the ids of the columns.
 * @param {SummaryTable | undefined} table
 */
export function itemsOf(table) {
    return (table?.rows ?? []).map(({ id, depth, cells }) => ({
        id,
        depth,
        cells: Object.fromEntries(cells.map((cell, index) => [table?.columns[index].id, cell])),
    }));
}

/**
 * @param {string} name
 * @param {string} value
 * @param {Child} [note]
 */
export function tile(name, value, note) {
    return element(
        "div",
        { class: "tile" },
        element("span", { class: "soft" }, name),
        element("strong", {}, value),
        element("span", { class: "faint" }, note),
    );
}

/**
 * The items within an item become its note.
 * @param {SummaryTable | undefined} table
 */
export function overviewTiles(table) {
    const items = itemsOf(table);
    return items.flatMap(({ depth, cells }, index) => {
        if (depth) return [];
        const end = items.findIndex((item, other) => other > index && !item.depth);
        const inner = items.slice(index + 1, end < 0 ? undefined : end);
        const note = inner
            .map((item) => `${item.cells.value} ${item.cells.name.toLowerCase()}`)
            .join(", ");
        return tile(cells.name, cells.value, note || cells.percent);
    });
}

/** @param {SummaryTable | undefined} table */
export function adviceList(table) {
    const lines = itemsOf(table).map(({ cells }) =>
        element("p", {}, element("strong", {}, `${cells.name}. `), cells.value, cells.detail),
    );
    return lines.length > 0 && element("section", { class: "notice advice" }, ...lines);
}

/** @param {SummaryTable} table */
function itemRows(table) {
    return itemsOf(table).map(({ id, depth, cells }) => {
        const isFigure = table.columns.some((column) => column.id === "value" && column.isNumber);
        const name = element(
            "th",
            { scope: "row", title: cells.name, style: { "--level": depth } },
            cells.name,
        );
        const rest = isFigure
            ? [
                  element("td", { class: "number" }, cells.value),
                  element("td", { class: "number soft" }, cells.percent),
                  element("td", { class: "faint wide" }, cells.detail),
              ]
            : [
                  element(
                      "td",
                      { class: "wide" },
                      cells.value,
                      cells.detail && element("span", { class: "faint" }, ` ${cells.detail}`),
                  ),
              ];
        return element("tr", { "data-id": id }, name, ...rest);
    });
}

/** @param {SummaryTable} table */
function gridRows({ columns, rows }) {
    /** @type {(tag: "th" | "td", texts: string[]) => HTMLElement} */
    const line = (tag, texts) =>
        element(
            "tr",
            {},
            ...texts.map((text, i) =>
                element(
                    tag,
                    {
                        class: columns[i].isNumber ? "number" : "text",
                        scope: tag === "th" && "col",
                    },
                    text,
                ),
            ),
        );
    return [
        line(
            "th",
            columns.map(({ title }) => title),
        ),
        ...rows.map(({ cells }) => line("td", cells)),
    ];
}

/**
 * @param {SummaryTable} table
 * @param {Child} note
 */
export function tableCard(table, note) {
    const rows = table.isItems ? itemRows(table) : gridRows(table);
    return (
        table.rows.length > 0 &&
        card(
            table.id,
            table.title ?? table.id,
            note,
            element("div", { class: "table" }, element("table", {}, ...rows)),
        )
    );
}
