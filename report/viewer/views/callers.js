/** All functions by their total, and for the selected one its callers and callees. */

import { element } from "../../web/dom.js";
import { allFunctions } from "../analysis/branch.js";
import { functionHandlers, mainColumns, nameColumns } from "../widgets/columns.js";
import { changeDetector } from "../widgets/controls.js";
import { Grid } from "../widgets/grid.js";
import { calleeColumns } from "./top_down.js";

/** @import { Branch } from "../analysis/branch.js" */
/** @import { App } from "../app.js" */
/** @import { View } from "../frame.js" */

/**
 * @param {App} app
 * @returns {View}
 */
export function callersView(app) {
    const moveOn = {
        select() {},
        /** @param {Branch} branch */
        activate: ({ fn }) => app.update({ fn, line: 0 }),
    };
    const all = new Grid("Functions", functionHandlers(app));
    const callers = new Grid("Callers", moveOn);
    const callees = new Grid("Callees", moveOn);
    const [isNewList, isNewFunction] = [changeDetector(), changeDetector()];
    /** @type {Branch[]} */
    let list = [];

    function showList() {
        const { scene, state } = app;
        const matches = scene.matches(state.search);
        list = allFunctions(scene.profiles).filter(({ fn }) => matches[fn]);
        all.show(calleeColumns(app, scene.profile.total, "Function"), list);
    }

    /** @param {number} fn */
    function showNeighbours(fn) {
        const { scene } = app;
        const { callers: up, callees: down } = scene.around(fn);
        const totals = mainColumns(
            scene,
            "Total",
            (branch, result) => branch.total(result),
            up.total(),
        );
        callers.show([...totals, ...nameColumns(app, "Callers")], [up]);
        callers.open([up]);
        callees.show(calleeColumns(app, down.total(), "Callees"), [down]);
        callees.open([down]);
    }

    const neighbours = element("div", { class: "column split" }, callers.element, callees.element);
    return {
        element: element("div", { class: "panes" }, all.element, neighbours),
        show() {
            const { scene, state } = app;
            const fn = state.fn >= 0 ? state.fn : scene.hottest;
            if (isNewList(scene, state.search)) showList();
            const row = all.cursor?.fn !== fn && list.find((branch) => branch.fn === fn);
            if (row) all.reveal(row);
            if (isNewFunction(scene, fn) && fn >= 0) showNeighbours(fn);
        },
    };
}
