/** The metric, the filters and the search, which apply to every view. */

import { element, iconButton } from "../web/dom.js";
import { Tally } from "./analysis/tally.js";
import { WAIT_IDLE } from "./data/model.js";
import { NO_FILTERS } from "./state.js";
import { button, changeDetector, fillControls, picker, toggle } from "./widgets/controls.js";
import { facetTitle, formatCount, formatPeriod } from "./widgets/format.js";

/** @import { App } from "./app.js" */

/** The facets that have a list to pick from, and their plurals. Others show when they are set. */
const PICKED = { rank: "ranks", process: "processes", thread: "threads", module: "modules" };
const MAX_CHOICES = 1000;

/**
 * A facet's labels, the heaviest first; ranks in order.
 * @param {App} app
 * @param {string} facet
 */
function choicesOf({ model, scene, metric }, facet) {
    const { isOfSites, labelOf } = model.facets[facet];
    /** @type {Tally<string>} */
    const tally = isOfSites ? scene.profile.byLabel(facet) : new Tally();
    for (let id = 1; id < labelOf.length; id++) {
        const isWork =
            !isOfSites &&
            model.classes.wait[id] !== WAIT_IDLE &&
            metric.includes.includes(model.label("metric", id));
        tally.add(model.labels[labelOf[id]], isWork ? model.classes.weight[id] : Number.MIN_VALUE);
    }
    const labels = tally.ranked().map(([label]) => label);
    if (facet === "rank") labels.sort((a, b) => Number(a) - Number(b));
    return labels.slice(0, MAX_CHOICES);
}

/**
 * @param {App} app
 * @param {string} facet
 * @param {string} plural
 * @param {string[]} choices
 */
function facetPicker(app, facet, plural, choices) {
    const chosen = app.state.filters[facet] ?? [];
    const several = `${chosen.length} ${plural}`;
    const value = chosen.length > 1 ? several : (chosen[0] ?? "");
    const labels = value && !choices.includes(value) ? [value, ...choices] : choices;
    const select = picker(
        facetTitle(facet),
        [
            ["", `All ${plural}`],
            ...labels.map(
                (label) =>
                    /** @type {[string, string]} */ ([
                        label,
                        facet === "rank" && label !== several ? `Rank ${label}` : label,
                    ]),
            ),
        ],
        value,
        (label) => app.update(app.filtered(facet, label ? [label] : [])),
    );
    select.classList.toggle("active", chosen.length > 0);
    return select;
}

/**
 * @param {string} title
 * @param {string} text
 * @param {() => void} remove
 */
function chip(title, text, remove) {
    const label = element("span", { class: "ellipsis", title: text }, `${title}: ${text}`);
    return element(
        "span",
        { class: "chip" },
        label,
        iconButton("close", `Remove the filter: ${title}`, remove),
    );
}

/** @param {App} app */
export function filterBar(app) {
    const { model } = app;
    const controls = element("div", { class: "filters" });
    const amount = element("span", { class: "amount soft", role: "status" });
    const search = element("input", {
        type: "search",
        placeholder: "Search functions",
        "aria-label": "Search functions",
        oninput() {
            const view = ["summary", "source"].includes(app.state.view)
                ? "bottom-up"
                : app.state.view;
            app.update({ search: search.value, view }, { isMinor: view === app.state.view });
        },
    });
    const picked = Object.entries(PICKED).filter(([facet]) => model.varies(facet));
    const hasIdle = model.classes.wait.includes(WAIT_IDLE);
    /** Made once, so that the lists keep their order. @type {string[][] | undefined} */
    let choices;
    const isNew = changeDetector();

    function showFilters() {
        const { state, metric } = app;
        const lists = choices ?? picked.map(([facet]) => choicesOf(app, facet));
        choices = lists;
        const others = Object.entries(state.filters).filter(
            ([facet]) => !picked.some(([name]) => name === facet),
        );
        fillControls(
            controls,
            model.metrics.length > 1 &&
                picker(
                    "Metric",
                    model.metrics.map(({ name, title }) => [name, title]),
                    metric.name,
                    (name) => app.update({ metric: name }),
                ),
            hasIdle &&
                metric.includes.includes("wait-time") &&
                toggle(
                    "Idle waits",
                    state.idle,
                    () => app.update({ idle: !state.idle }),
                    "Count threads that wait for work too",
                ),
            app.isComparison &&
                toggle(
                    "Compare shares",
                    state.shares,
                    () => app.update({ shares: !state.shares }),
                    "Compare each function's share of its result",
                ),
            ...picked.map(([facet, plural], index) =>
                facetPicker(app, facet, plural, lists[index]),
            ),
            state.time && chip("Time", formatPeriod(state.time), () => app.update({ time: null })),
            state.stack >= 0 &&
                chip("Stack", model.functions[state.stack].name, () => app.update({ stack: -1 })),
            ...others.map(([facet, labels]) =>
                chip(facetTitle(facet), labels.join(", "), () =>
                    app.update(app.filtered(facet, [])),
                ),
            ),
            app.filterCount > 1 &&
                button("Clear", () => app.update(NO_FILTERS), {
                    class: "quiet",
                    title: "Remove all filters (x)",
                }),
        );
    }

    function show() {
        const { scene, state } = app;
        if (search.value !== state.search) search.value = state.search;
        if (!isNew(scene, state.idle)) return;
        showFilters();
        const { total, rows } = scene.profile;
        const weight = element("strong", {}, scene.format(total));
        const samples = scene.metric.countsSamples
            ? ` in ${formatCount(rows.samples)} sample${rows.samples === 1 ? "" : "s"}`
            : "";
        const rest = scene.baseline ? ` against ${scene.format(scene.baseline.total)}` : samples;
        amount.replaceChildren(`${scene.metric.title} `, weight, rest);
    }
    return {
        element: element("div", { class: "toolbar filter-bar" }, controls, amount, search),
        show,
        search,
    };
}
