/** The columns and handlers that all grids of functions share. */

import { element, swatch } from "../../web/dom.js";
import { KIND_STYLES } from "../analysis/styles.js";
import { bar, functionName } from "./format.js";

/** @import { Branch } from "../analysis/branch.js" */
/** @import { Scene } from "../analysis/scene.js" */
/** @import { App } from "../app.js" */
/** @import { Column, Handlers } from "./grid.js" */

/** @typedef {(branch: Branch, result: number) => number} Measure NaN where it does not apply */

/**
 * @param {Scene} scene
 * @param {number} weight
 * @param {number} baseWeight
 */
export function differenceText(scene, weight, baseWeight) {
    const { difference, isSignificant, text } = scene.compare(weight, baseWeight);
    return isSignificant
        ? element("span", { class: difference > 0 ? "more" : "less" }, text)
        : element("span", { class: "faint", title: "Within the sampling error" }, text);
}

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {Measure} measure
 * @returns {Column}
 */
export function weightColumn(scene, title, measure, result = 0) {
    return {
        title,
        class: "weight number",
        rank: (branch) => measure(branch, result) || 0,
        cell(branch) {
            const weight = measure(branch, result);
            if (Number.isNaN(weight)) return [];
            return [element("span", { class: !weight && "faint" }, scene.format(weight))];
        },
    };
}

/**
 * The measure that a grid is about: with its share, or beside that of the other result.
 * @param {Scene} scene
 * @param {string} title
 * @param {Measure} measure
 * @param {number} largest the weight that fills the bar
 * @returns {Column[]}
 */
export function mainColumns(scene, title, measure, largest) {
    if (!scene.baseline) {
        /** @type {Column["cell"]} */
        const cell = (branch) => [
            element("span", {}, scene.share(measure(branch, 0))),
            bar(measure(branch, 0) / largest),
        ];
        return [weightColumn(scene, title, measure), { title: "", class: "share number", cell }];
    }
    return [
        {
            title: "Difference",
            class: "weight number",
            rank: (branch) => Math.abs(measure(branch, 0) - measure(branch, 1) * scene.scale),
            cell: (branch) => [differenceText(scene, measure(branch, 0), measure(branch, 1))],
        },
        weightColumn(scene, `${title} 1`, measure),
        weightColumn(scene, `${title} 2`, measure, 1),
    ];
}

/**
 * @param {App} app
 * @param {string} title
 * @returns {Column[]}
 */
export function nameColumns({ scene, state }, title) {
    const matches = state.search ? scene.matches(state.search) : null;
    /** @type {Column["cell"]} */
    const name = ({ fn, key }) => {
        if (fn < 0)
            return [element("span", { class: "label ellipsis" }, key === -1 ? "Total" : `${key}`)];
        const text = functionName(scene.functions[fn]);
        text.classList.toggle("match", Boolean(matches?.[fn]));
        return [swatch(KIND_STYLES[scene.functions[fn].kind].token), text];
    };
    /** @type {Column["cell"]} */
    const module = ({ fn }) => [
        fn >= 0 && (scene.profile.moduleOf(fn) || scene.baseline?.moduleOf(fn)),
    ];
    return [
        { title, class: "tree", isTree: true, cell: name },
        { title: "Module", class: "module ellipsis", cell: module },
    ];
}

/**
 * A function is selected and leads to its source. A label leads to a filter.
 * @param {App} app
 * @returns {Handlers}
 */
export function functionHandlers(app) {
    return {
        select({ fn }) {
            if (fn >= 0 && fn !== app.state.fn) app.update({ fn, line: 0 }, { isMinor: true });
        },
        activate({ fn, facet, key }) {
            if (fn >= 0) app.update({ view: "source", fn, line: 0 });
            else if (key !== -1) app.update(app.filtered(facet, [`${key}`]));
        },
    };
}
