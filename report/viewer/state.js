/** What the user has chosen. All of it is in the URL's fragment, so a view can be linked to. */

/** @import { Model, Period } from "./data/model.js" */

/**
 * @typedef {object} State
 * @property {string} view
 * @property {string} metric
 * @property {Period | null} time
 * @property {Record<string, string[]>} filters
 * @property {number} stack a function that every stack must have, or -1
 * @property {boolean} idle
 * @property {boolean} shares whether two results are compared by their shares
 * @property {number} fn the selected function, or -1
 * @property {string} search
 * @property {string} group the facet above the functions of bottom-up, or ""
 * @property {boolean} inverted
 * @property {number[]} zoom the functions that lead to the flame graph's widest box
 * @property {Period | null} window the time that the timeline shows
 * @property {string} code "source", "assembly" or "both"
 * @property {number} line the selected line of the function, or 0
 */

/** @type {Partial<State>} */
export const NO_FILTERS = { time: null, filters: {}, stack: -1 };

/**
 * Seconds, as -time-filter takes them.
 * @param {string | null} text
 */
function parsePeriod(text) {
    const [start, end] = (text ?? "").split(":").map((part) => Math.round(Number(part) * 1e6));
    return start >= 0 && end > start && Number.isSafeInteger(end) ? { start, end } : null;
}

/**
 * Whatever is missing or makes no sense gets its default.
 * @param {string} fragment
 * @param {Model} model
 * @returns {State}
 */
export function parseState(fragment, model) {
    const given = new URLSearchParams(fragment.replace(/^#/, ""));
    /** @param {string | null} text */
    const fn = (text) =>
        /^\d+$/.test(text ?? "") && model.functions[Number(text)] ? Number(text) : -1;
    const facets = Object.keys(model.facets).filter((facet) => facet !== "metric");
    return {
        view: given.get("view") ?? "summary",
        metric: (model.metrics.find(({ name }) => name === given.get("metric")) ?? model.metrics[0])
            .name,
        time: parsePeriod(given.get("time")),
        filters: Object.fromEntries(
            facets.filter((facet) => given.has(facet)).map((facet) => [facet, given.getAll(facet)]),
        ),
        stack: fn(given.get("stack")),
        idle: given.has("idle"),
        shares: given.has("shares"),
        fn: fn(given.get("fn")),
        search: given.get("search") ?? "",
        group: facets.find((facet) => facet === given.get("group")) ?? "",
        inverted: given.has("inverted"),
        zoom: given.get("zoom")?.split(".").map(fn) ?? [],
        window: parsePeriod(given.get("window")),
        code: ["assembly", "both"].find((code) => code === given.get("code")) ?? "source",
        line: Math.max(Number.parseInt(given.get("line") ?? "", 10) || 0, 0),
    };
}

/** @param {State[keyof State]} value */
function formatValue(value) {
    if (Array.isArray(value)) return value.join(".");
    if (value && typeof value === "object") {
        const { start, end } = /** @type {Period} */ (value);
        return `${start / 1e6}:${end / 1e6}`;
    }
    return value === true ? "1" : String(value);
}

/**
 * @param {State} state
 * @param {Model} model
 */
export function formatState({ filters, ...rest }, model) {
    const defaults = /** @type {Record<string, any>} */ (parseState("", model));
    const parameters = new URLSearchParams();
    for (const [name, value] of Object.entries(rest))
        if (formatValue(value) !== formatValue(defaults[name]))
            parameters.set(name, formatValue(value));
    for (const [facet, labels] of Object.entries(filters))
        for (const label of labels) parameters.append(facet, label);
    return `#${parameters}`.replaceAll("%3A", ":");
}
