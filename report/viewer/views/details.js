/** The panel about the selected function. */

import { element, iconButton } from "../../web/dom.js";
import { heaviestChain } from "../analysis/branch.js";
import { KIND } from "../data/functions.js";
import { button, changeDetector, fillControls, toggle } from "../widgets/controls.js";
import {
    figures,
    formatShare,
    functionName,
    functionTitle,
    legend,
    stackedBar,
} from "../widgets/format.js";

/** @import { Scene } from "../analysis/scene.js" */
/** @import { App } from "../app.js" */

const MAX_CALLERS = 100;

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {(result: number) => number} weightIn
 * @returns {[string, string, string][]}
 */
export function weightFigures(scene, title, weightIn) {
    /** @type {[string, string, string][]} */
    const rows = scene.profiles.map((_, result) => [
        scene.baseline ? `${title} in ${result + 1}` : title,
        scene.format(weightIn(result)),
        scene.share(weightIn(result), result),
    ]);
    if (scene.baseline) rows.push(["Difference", scene.compare(weightIn(0), weightIn(1)).text, ""]);
    return rows;
}

/**
 * @param {Scene} scene
 * @param {number} fn
 */
function howItRan(scene, fn) {
    const styles = scene.profile.stylesOf(fn);
    const total = styles.reduce((sum, [, weight]) => sum + weight, 0);
    return (
        styles.length > (scene.functions[fn].kind === KIND.java ? 0 : 1) &&
        element(
            "section",
            {},
            element("h3", {}, "How it ran"),
            stackedBar(styles),
            figures(
                styles.map(([style, weight]) => [
                    legend([style])[0],
                    "",
                    formatShare(weight, total),
                ]),
            ),
        )
    );
}

/**
 * @param {App} app
 * @param {number} fn
 */
function heaviestCallers(app, fn) {
    const { scene } = app;
    const [root, ...chain] = heaviestChain(scene.around(fn).callers, MAX_CALLERS);
    const rows = chain.map((caller) =>
        element(
            "a",
            { class: "caller", href: app.link({ fn: caller.fn, line: 0 }) },
            element("span", { class: "number soft" }, formatShare(caller.total(), root.total())),
            functionName(scene.functions[caller.fn]),
        ),
    );
    return rows.length > 0 && element("section", {}, element("h3", {}, "Heaviest stack"), ...rows);
}

/** @param {App} app */
export function detailsPanel(app) {
    const panel = element("aside", { class: "details", "aria-label": "Selected function" });
    const isNew = changeDetector();

    function show() {
        const { scene, state } = app;
        const { fn } = state;
        if (!isNew(scene, app.link({}))) return;
        const { profile, profiles } = scene;
        const file = app.model.files[profile.filesOf(fn)[0]];
        const isKept = state.stack === fn;
        fillControls(
            panel,
            element(
                "header",
                {},
                element("h2", {}, functionTitle(scene.functions[fn])),
                iconButton("close", "Deselect", () => app.update({ fn: -1 }, { isMinor: true })),
            ),
            element(
                "p",
                { class: "soft place" },
                [profile.moduleOf(fn), file?.split("/").pop()].filter(Boolean).join(" · "),
            ),
            figures([
                ...weightFigures(scene, "Self", (result) => profiles[result].sums.self[fn]),
                ...(app.model.hasStacks
                    ? weightFigures(scene, "Total", (result) => profiles[result].sums.total[fn])
                    : []),
            ]),
            element(
                "div",
                { class: "actions" },
                button("Source", () => app.update({ view: "source" }), {
                    title: "Show its source (s)",
                }),
                button("Callers", () => app.update({ view: "callers" }), {
                    title: "Show its callers and callees (c)",
                }),
                toggle(
                    "Filter",
                    isKept,
                    () => app.update({ stack: isKept ? -1 : fn }),
                    "Keep only the stacks that have it (f)",
                ),
            ),
            howItRan(scene, fn),
            heaviestCallers(app, fn),
        );
    }
    return { element: panel, show };
}
