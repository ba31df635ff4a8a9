/** Saves what the graphs show as CSV: a column for each line, and a row for each moment. */

import { element } from "../web/dom.js";
import { nameOf, pointsIn } from "./store.js";

/**
 * A title starts with its metric's name, so no spreadsheet takes it for a formula.
 * @param {import("./store.js").Series} series
 */
function title(series) {
    const text = `${nameOf(series)}${series.metric.unit && ` (${series.metric.unit})`}`;
    return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * @param {import("./store.js").Series[]} shown
 * @param {{from: number, to: number}} period
 */
export function exportCsv(shown, period) {
    const columns = shown.map(
        (series) => new Map(pointsIn(series, period).map(({ time, value }) => [time, value])),
    );
    const times = [...new Set(columns.flatMap((column) => [...column.keys()]))].sort(
        (a, b) => a - b,
    );
    const stamp = (/** @type {number} */ time) => new Date(Math.round(time * 1000)).toISOString();
    const rows = [
        ["Time", ...shown.map(title)],
        ...times.map((time) => [stamp(time), ...columns.map((column) => column.get(time) ?? "")]),
    ];
    const lines = rows.map((row) => `${row.join(",")}\r\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    const download = `monitor-${stamp(period.to).replace(/[-:]|\.\d+/g, "")}.csv`;
    element("a", { href, download }).click();
    URL.revokeObjectURL(href);
}
