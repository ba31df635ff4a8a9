/** Applies a selection to samples that are in the page, as criteria.c does on the server. */

import { WAIT_IDLE } from "./model.js";

/** @import { Model } from "./model.js" */
/** @import { Selection } from "./source.js" */
/** @import { Tree } from "./tree.js" */

/**
 * @typedef {object} Samples
 * @property {Tree} tree
 * @property {Int32Array} class
 * @property {Int32Array} node
 * @property {Float64Array} weight
 * @property {Float64Array} samples
 * @property {Float64Array} time
 * @property {Float64Array} duration
 */

/**
 * @param {Model} model
 * @param {Selection} selection
 */
function judgeLabels(model, { filters, idle }) {
    const passesClass = Uint8Array.from(
        model.classes.wait,
        (wait) => +(idle || wait !== WAIT_IDLE),
    );
    const passesLeaf = new Uint8Array(model.sites.fn.length).fill(1);
    for (const [facet, labels] of Object.entries(filters)) {
        const wanted = new Set(labels.map((label) => model.labelId(label)));
        const { isOfSites, labelOf } = model.facets[facet];
        const passes = isOfSites ? passesLeaf : passesClass;
        labelOf.forEach((label, member) => {
            if (!wanted.has(label)) passes[member] = 0;
        });
    }
    return { passesClass, passesLeaf };
}

/**
 * @param {Tree} tree
 * @param {number} fn
 */
function nodesUnder(tree, fn) {
    const isUnder = new Uint8Array(tree.fn.length);
    for (let node = tree.fn.indexOf(fn, 1); node > 0; node = tree.fn.indexOf(fn, tree.end[node]))
        isUnder.fill(1, node, tree.end[node]);
    return isUnder;
}

/**
 * The indices of the rows that pass, and their weights. A wait is cut at the ends of the time.
 * @param {Model} model
 * @param {Samples} all
 * @param {Selection} selection
 */
export function selectSamples(model, all, selection) {
    const { passesClass, passesLeaf } = judgeLabels(model, selection);
    const isUnder = selection.stack >= 0 ? nodesUnder(all.tree, selection.stack) : null;
    const { start: from, end: until } = selection.time ?? { start: 0, end: Infinity };
    const judgesLeaves = passesLeaf.includes(0);
    const { tree, time, duration, node, weight, class: classes } = all;
    const indices = new Int32Array(node.length);
    const weights = new Float64Array(node.length);
    let count = 0;
    for (let row = 1; row < node.length; row++) {
        const start = Math.max(time[row], from);
        const kept = Math.min(time[row] + (duration[row] || 1), until) - start;
        if (kept <= 0 || !passesClass[classes[row]]) continue;
        if (judgesLeaves && !passesLeaf[tree.site[node[row]]]) continue;
        if (isUnder && !isUnder[node[row]]) continue;
        weights[count] =
            kept < duration[row] ? Math.floor((weight[row] * kept) / duration[row]) : weight[row];
        indices[count++] = row;
    }
    return { indices: indices.subarray(0, count), weights: weights.subarray(0, count) };
}
