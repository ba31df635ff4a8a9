/** The call tree, from the threads' roots to the leaves. */

import { heaviestChain, topDown } from "../analysis/branch.js";
import { functionHandlers, mainColumns, nameColumns, weightColumn } from "../widgets/columns.js";
import { changeDetector } from "../widgets/controls.js";
import { Grid } from "../widgets/grid.js";

/** @import { Branch } from "../analysis/branch.js" */
/** @import { Profile } from "../analysis/profile.js" */
/** @import { App } from "../app.js" */
/** @import { View } from "../frame.js" */

/** The heaviest path is open as long as it holds this share. */
const OPEN_SHARE = 0.2;

/**
 * The path to where some functions weigh the most, or null.
 * @param {Profile} profile
 * @param {Uint8Array | number} wanted
 */
function heaviestPath(profile, wanted) {
    const nodes = profile.outermost(wanted);
    if (!nodes.length) return null;
    const path = [];
    let node = nodes.reduce((a, b) => (profile.totalOf(b) > profile.totalOf(a) ? b : a));
    for (; node; node = profile.tree.parent[node]) path.push(profile.tree.fn[node]);
    return path.reverse();
}

/**
 * The columns of a tree that goes towards the callees.
 * @param {App} app
 * @param {number} largest the weight that fills the bar
 * @param {string} title
 */
export function calleeColumns(app, largest, title) {
    const { scene } = app;
    return [
        ...mainColumns(scene, "Total", (branch, result) => branch.total(result), largest),
        ...(scene.baseline ? [] : [weightColumn(scene, "Self", (branch) => branch.self())]),
        ...nameColumns(app, title),
    ];
}

/**
 * @param {App} app
 * @returns {View}
 */
export function topDownView(app) {
    const grid = new Grid("Top-down", functionHandlers(app));
    const [isNewScene, isNewSearch, isNewFunction] = Array.from({ length: 3 }, changeDetector);
    /** @type {Branch} */
    let root;

    /** @param {Uint8Array | number} wanted */
    function reveal(wanted) {
        const path = heaviestPath(app.scene.profile, wanted);
        if (path) grid.reveal(root.follow(path));
    }

    function show() {
        const { scene, state } = app;
        const [hasNewScene, hasNewSearch] = [isNewScene(scene), isNewSearch(state.search)];
        if (hasNewScene) root = topDown(scene.profiles);
        if (hasNewScene || hasNewSearch)
            grid.show(calleeColumns(app, root.total(), "Function / Callees"), [root]);
        if (hasNewScene) {
            const least = OPEN_SHARE * root.total();
            grid.open(heaviestChain(root).filter((branch) => branch.total() >= least));
        }
        if (isNewFunction(state.fn) && state.fn >= 0 && grid.cursor?.fn !== state.fn)
            reveal(state.fn);
        if (hasNewSearch && state.search) reveal(scene.matches(state.search));
    }
    return { element: grid.element, show };
}
