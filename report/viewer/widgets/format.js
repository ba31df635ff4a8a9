/** Numbers and names in words. Weights read as they do in the command line's text. */

import { element, swatch } from "../../web/dom.js";
import { KIND, packageLength } from "../data/functions.js";

/** @import { Style } from "../analysis/styles.js" */
/** @import { Fn } from "../data/functions.js" */
/** @import { Period } from "../data/model.js" */

/** @param {number} count */
export function formatCount(count) {
    return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} bytes */
function formatBytes(bytes) {
    if (bytes < 1000) return `${Math.round(bytes)} B`;
    let step = 1;
    while (bytes >= 999.95 * 1000 ** step) step++;
    return `${(bytes / 1000 ** step).toFixed(1)} ${" kMGTPEZ"[step]}B`;
}

/**
 * @param {number} weight in nanoseconds, bytes or events
 * @param {string} unit
 */
export function formatWeight(weight, unit) {
    if (unit === "s" && weight > 0 && weight < 0.5e6) return "<0.001s";
    if (unit === "s") return `${(Math.round(weight / 1e6) / 1e3).toFixed(3)}s`;
    return unit === "bytes" ? formatBytes(weight) : formatCount(weight);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
    const percent = whole ? (100 * part) / whole : 0;
    if (percent > 0 && percent < 0.05) return "<0.1%";
    return percent < 100 && percent >= 99.95 ? ">99.9%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} difference
 * @param {string} size
 */
export function formatDifference(difference, size) {
    return `${["−", "", "+"][Math.sign(difference) + 1]}${size}`;
}

/** @param {number} us */
export function formatTime(us) {
    return `${us / 1e6}s`;
}

/** @param {number} us */
export function formatDuration(us) {
    const [size, unit] = us >= 1e6 ? [us / 1e6, "s"] : us >= 1e3 ? [us / 1e3, "ms"] : [us, "µs"];
    return `${Number(size.toPrecision(size < 1000 ? 3 : 6))}${unit}`;
}

/** @param {Period} period */
export function formatPeriod({ start, end }) {
    return `${formatTime(start)} – ${formatTime(end)}`;
}

/** @type {Record<string, string>} */
const FACET_TITLES = {
    "java-package": "Package",
    "source-file": "Source file",
    "thread-kind": "Thread kind",
    "wait-kind": "Wait kind",
    holder: "Lock holder",
    object: "Object",
};

/** @param {string} facet */
export function facetTitle(facet) {
    return FACET_TITLES[facet] ?? facet[0].toUpperCase() + facet.slice(1);
}

/**
 * A function's package, its name, and what its full name adds, in which Java types are short.
 * @param {Fn} fn
 */
function nameParts(fn) {
    const split = packageLength(fn);
    const rest = fn.fullName.startsWith(fn.name)
        ? fn.fullName.slice(fn.name.length)
        : ` ${fn.fullName}`;
    const parameters = fn.kind === KIND.java ? rest.replace(/[^(, ]+\./g, "") : rest;
    return [fn.name.slice(0, split), fn.name.slice(split), parameters];
}

/**
 * A function on one line. Its package and the parameters of an overload give way to its name.
 * @param {Fn} fn
 */
export function functionName(fn) {
    const [inPackage, name, parameters] = nameParts(fn);
    return element(
        "span",
        { class: "function", title: fn.fullName },
        inPackage && element("span", { class: "package" }, inPackage),
        element("span", { class: "name" }, name),
        fn.isOverloaded && element("span", { class: "parameters" }, parameters),
    );
}

/**
 * A function in full, on as many lines as it takes.
 * @param {Fn} fn
 */
export function functionTitle(fn) {
    const [inPackage, name, parameters] = nameParts(fn);
    return element(
        "div",
        { class: "function-title", title: fn.fullName },
        inPackage && element("div", { class: "faint" }, inPackage.slice(0, -1)),
        element("strong", {}, name),
        element("wbr"),
        element("span", { class: "soft" }, parameters),
    );
}

/**
 * A bar whose length is a share.
 * @param {number} share from 0 to 1
 * @param {string} [token]
 */
export function bar(share, token = "--bar") {
    const style = { "--share": `${Math.min(share || 0, 1) * 100}%`, "--colour": `var(${token})` };
    return element("span", { class: "bar", style });
}

/**
 * One bar in several colours.
 * @param {[Style, number][]} parts
 */
export function stackedBar(parts) {
    const total = parts.reduce((sum, [, weight]) => sum + weight, 0);
    const pieces = parts.map(([{ title, token }, weight]) => {
        const style = { flex: `${(100 * weight) / total}`, background: `var(${token})` };
        return element("span", { title, style });
    });
    return element("div", { class: "stacked-bar" }, ...pieces);
}

/** @param {Style[]} styles */
export function legend(styles) {
    return styles.map(({ title, token }) =>
        element("span", { class: "key" }, swatch(token), title),
    );
}

/**
 * Names and figures in two columns, for tooltips and panels.
 * @param {[Node | string, ...string[]][]} rows
 */
export function figures(rows) {
    const cells = rows.flatMap(([name, value = "", share = ""]) => [
        element("span", { class: "soft" }, name),
        element("span", { class: "number" }, value),
        element("span", { class: "number soft" }, share),
    ]);
    return element("div", { class: "figures" }, ...cells);
}
