/** The run on one page. Each line of a ranking leads to its source, its callers or a filter. */

import { element, fill } from "../../web/dom.js";
import { changeDetector } from "../widgets/controls.js";
import { applicationCard, cpuCard, facetCard, hotspotsCard, splitCard } from "./summary_cards.js";
import { adviceList, overviewTiles, tableCard } from "./summary_tables.js";

/** @import { App } from "../app.js" */
/** @import { View } from "../frame.js" */

/** The tables that are shown in a way of their own, most of them following the filters. */
const SHOWN_OTHERWISE = [
    "overview",
    "advice",
    "top-hotspots",
    "top-application",
    "top-processes",
    "top-tasks",
    "split",
];

const OF_A_JOB = ["job", "ranks"];

const RANKED_FACETS = {
    process: "Top Processes",
    thread: "Top Threads",
    task: "Top Tasks",
    module: "Top Modules",
};

/** What a sample's object is, by metric. @type {Record<string, string>} */
const OBJECT_TITLES = {
    "wait-time": "Top Objects Waited For",
    allocated: "Top Types",
    live: "Top Types",
    read: "Top Files",
    written: "Top Files",
};

/**
 * @param {App} app
 * @returns {View}
 */
export function summaryView(app) {
    const { summary } = app.model;
    const page = element("div", { class: "summary-page" });
    const isNew = changeDetector();
    const table = (/** @type {string} */ wanted) => summary.find(({ id }) => id === wanted);

    function show() {
        if (!isNew(app.scene, app.link({}))) return;
        const scope = [app.isComparison && "Result 1", app.isFiltered && "Not filtered"]
            .filter(Boolean)
            .join(", ");
        fill(
            page,
            element(
                "section",
                { class: "card tiles", "data-id": "overview" },
                ...overviewTiles(table("overview")),
                scope && element("span", { class: "faint scope" }, scope),
            ),
            adviceList(table("advice")),
            ...summary.filter(({ id }) => OF_A_JOB.includes(id)).map((t) => tableCard(t, scope)),
            hotspotsCard(app),
            applicationCard(app),
            splitCard(app),
            !app.isComparison && cpuCard(app),
            facetCard(app, "object", OBJECT_TITLES[app.metric.name] ?? "Top Objects"),
            ...Object.entries(RANKED_FACETS).map(([facet, title]) => facetCard(app, facet, title)),
            ...summary
                .filter(({ id }) => !SHOWN_OTHERWISE.includes(id) && !OF_A_JOB.includes(id))
                .map((other) => tableCard(other, scope)),
        );
    }
    return { element: element("div", { class: "summary", tabindex: 0 }, page), show };
}
