/** Functions by their own weight, perhaps in groups, each of which opens into its callers. */

import { element } from "../../web/dom.js";
import { bottomUp } from "../analysis/branch.js";
import { contains } from "../analysis/scene.js";
import { functionHandlers, mainColumns, nameColumns, weightColumn } from "../widgets/columns.js";
import { changeDetector, fillControls, picker } from "../widgets/controls.js";
import { facetTitle, formatCount } from "../widgets/format.js";
import { Grid } from "../widgets/grid.js";

/** @import { Branch } from "../analysis/branch.js" */
/** @import { App } from "../app.js" */
/** @import { View } from "../frame.js" */

/**
 * @param {App} app
 * @param {(count: number) => void} [onCount] told the number of rows at the top
 */
export function bottomUpGrid(app, onCount = () => {}) {
    const grid = new Grid("Bottom-up", functionHandlers(app));
    const isNewTree = changeDetector();
    const isNewList = changeDetector();
    /** @type {Branch} */
    let root;
    /** @type {Branch[]} */
    let tops = [];

    /** @param {string} group */
    function show(group) {
        const { scene, state } = app;
        if (isNewTree(scene.profiles, group)) root = bottomUp(scene.profiles, group ? [group] : []);
        if (isNewList(root, scene, state.search)) {
            /** @type {(branch: Branch) => boolean} */
            const isFound = ({ key, children }) =>
                contains(`${key}`, state.search) ||
                children.some((child) => scene.matches(state.search)[child.fn]);
            /** @type {(branch: Branch) => boolean} */
            const isMatch = ({ fn }) => scene.matches(state.search)[fn] > 0;
            tops = state.search ? root.children.filter(group ? isFound : isMatch) : root.children;
            /** @type {(branch: Branch) => number} */
            const total = ({ depth, fn }) =>
                depth === 1 ? scene.profile.sums.total[fn] : Number.NaN;
            const hasTotals = !group && !scene.baseline && app.model.hasStacks;
            const title = `${group ? `${facetTitle(group)} / ` : ""}Function / Callers`;
            const columns = [
                ...mainColumns(
                    scene,
                    "Self",
                    (branch, result) => branch.total(result),
                    root.children[0]?.total(),
                ),
                ...(hasTotals ? [weightColumn(scene, "Total", total)] : []),
                ...nameColumns(app, title),
            ];
            grid.show(columns, tops);
            onCount(tops.length);
        }
    }

    function revealSelected() {
        const selected = app.state.fn;
        if (selected < 0 || selected === grid.cursor?.fn) return;
        const row = tops.find(({ fn }) => fn === selected);
        if (row) grid.reveal(row);
    }
    return { element: grid.element, show, revealSelected };
}

/**
 * @param {App} app
 * @returns {View}
 */
export function bottomUpView(app) {
    const { model } = app;
    const count = element("span", { class: "soft" });
    const grid = bottomUpGrid(app, (rows) => {
        const noun = app.state.group ? "group" : "function";
        count.textContent = `${formatCount(rows)} ${noun}${rows === 1 ? "" : "s"}`;
    });
    const toolbar = element("div", { class: "toolbar" });
    /** @type {[string, string][]} */
    const groups = Object.keys(model.facets)
        .filter((facet) => facet !== "metric" && (model.varies(facet) || facet === app.state.group))
        .map((facet) => [facet, `${facetTitle(facet)} / Function`]);
    return {
        element: element("div", { class: "column" }, toolbar, grid.element),
        show() {
            const { group } = app.state;
            fillControls(
                toolbar,
                element("span", { class: "soft" }, "Group by"),
                picker("Group by", [["", "Function"], ...groups], group, (facet) =>
                    app.update({ group: facet }),
                ),
                element("span", { class: "spacer" }),
                count,
            );
            grid.show(group);
            grid.revealSelected();
        },
    };
}
