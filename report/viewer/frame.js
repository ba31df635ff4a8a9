/** What surrounds the views: the tabs, the filters, the strip of time, notices and the panel. */

import { brand, element, fill, hideTooltip, iconButton } from "../web/dom.js";
import { themeButton } from "../web/theme.js";
import { RARE_CALLERS } from "./data/functions.js";
import { filterBar } from "./filter_bar.js";
import { overviewStrip } from "./overview.js";
import { helpDialog, listenForShortcuts } from "./shortcuts.js";
import { bottomUpView } from "./views/bottom_up.js";
import { callersView } from "./views/callers.js";
import { detailsPanel } from "./views/details.js";
import { FlameView } from "./views/flame.js";
import { sourceView } from "./views/source.js";
import { summaryView } from "./views/summary.js";
import { TimelineView } from "./views/timeline.js";
import { topDownView } from "./views/top_down.js";
import { formatCount, formatDuration, formatShare } from "./widgets/format.js";

/** @import { App } from "./app.js" */

/**
 * A view is made when it is first shown, and draws only while it is.
 * @typedef {{element: HTMLElement, show: () => void}} View
 * @typedef {{title: string, create: (app: App) => View, hasPanel?: boolean, showsEmpty?: boolean}} Tab
 */

/** @type {Record<string, Tab>} */
const TABS = {
    summary: { title: "Summary", create: summaryView, showsEmpty: true },
    "bottom-up": { title: "Bottom-up", create: bottomUpView, hasPanel: true },
    "top-down": { title: "Top-down", create: topDownView, hasPanel: true },
    callers: { title: "Caller/callee", create: callersView },
    flame: { title: "Flame graph", create: (app) => new FlameView(app), hasPanel: true },
    source: { title: "Source", create: sourceView },
    timeline: { title: "Timeline", create: (app) => new TimelineView(app), showsEmpty: true },
};

/**
 * What a reader must know so as not to be misled.
 * @param {App} app
 */
function caveats({ scene, source }) {
    const sentences = scene.profiles.flatMap(({ model, tree, rows }) => {
        const all = source.isServed ? rows.samples : model.sampleCount;
        return [
            tree.foldedSamples > 0 &&
                `Rare call paths are shortened to ${RARE_CALLERS} in ${formatShare(tree.foldedSamples, all)} of the samples: self figures are exact, and totals may be low.`,
            model.stepUs > 1 && `Times are rounded to ${formatDuration(model.stepUs)}.`,
            model.omittedSpans > 0 &&
                `The ${formatCount(model.omittedSpans)} shortest spans are left out.`,
            model.readingsPerPoint > 1 &&
                `System readings are averaged, ${model.readingsPerPoint} at a time.`,
        ].filter(Boolean);
    });
    const remedy = source.isServed
        ? "Filter to see more."
        : "This file would be too large otherwise; prof -view has more.";
    if (sentences.length) sentences.push(remedy);
    if (!source.model.hasStacks)
        sentences.push("Stacks were not collected, so callers are unknown.");
    return [...new Set(sentences)].join(" ");
}

/** @param {App} app */
function describeResults({ sources, model }) {
    if (sources.length > 1)
        return sources.map((source, index) => `${index + 1}: ${source.model.name}`).join("   ");
    const process =
        model.varies("process") || model.classes.wait.length < 2 ? "" : model.label("process", 1);
    const filtered = model.isFiltered && "filtered";
    return [model.name, process.replace(/ \(PID: \d+\)$/, ""), filtered]
        .filter(Boolean)
        .join(" · ");
}

/** @param {App} app */
export function buildFrame(app) {
    const filters = filterBar(app);
    const overview = overviewStrip(app);
    const details = detailsPanel(app);
    const help = helpDialog();
    const tabs = Object.values(TABS).map(({ title }) => element("a", {}, title));
    const failure = element("p", { class: "notice failure", role: "alert", hidden: true });
    const caveat = element("p", { class: "notice caveat", hidden: true });
    const empty = element("p", { class: "empty", hidden: true }, "No samples are selected.");
    const stage = element("div", { class: "stage" }, empty);
    const title = describeResults(app);
    document.title = `${title} · prof`;
    fill(
        document.body,
        element(
            "header",
            { class: "masthead" },
            brand(),
            element("nav", { "aria-label": "Views" }, ...tabs),
            element("h1", { class: "ellipsis", title }, title),
            element(
                "span",
                { class: "tools" },
                themeButton(),
                iconButton("help", "Keys (?)", () => help.showModal()),
            ),
        ),
        filters.element,
        overview.element,
        failure,
        caveat,
        element("main", {}, stage, details.element),
        help,
    );

    /** @type {Map<string, View>} */
    const views = new Map();
    let shown = "";
    const focusView = () => {
        const view = views.get(shown)?.element;
        const target = view?.matches("[tabindex='0']")
            ? view
            : view?.querySelector("[tabindex='0']");
        if (target instanceof HTMLElement) target.focus({ preventScroll: true });
    };

    app.onFailure = (message) => {
        failure.textContent = message;
        failure.hidden = !message;
    };
    app.onChange(() => {
        const name = Object.hasOwn(TABS, app.state.view) ? app.state.view : "summary";
        const tab = TABS[name];
        Object.keys(TABS).forEach((view, index) => {
            tabs[index].href = app.link({ view });
            tabs[index].ariaCurrent = view === name ? "page" : null;
        });
        caveat.textContent = caveats(app);
        caveat.hidden = !caveat.textContent;
        empty.hidden = !app.scene.isEmpty || Boolean(tab.showsEmpty);
        details.element.hidden = !tab.hasPanel || !empty.hidden || app.state.fn < 0;
        filters.show();
        overview.show();

        const view = views.get(name) ?? tab.create(app);
        if (!views.has(name)) stage.append(view.element);
        views.set(name, view);
        // Hidden views stay in the page, or they would lose their place.
        for (const other of views.values()) other.element.inert = other !== view || !empty.hidden;
        if (!details.element.hidden) details.show();
        if (empty.hidden) view.show();
        if (name === shown) return;
        shown = name;
        hideTooltip();
        tabs[Object.keys(TABS).indexOf(name)].scrollIntoView({
            block: "nearest",
            inline: "nearest",
        });
        if (document.activeElement !== filters.search) focusView();
    });
    listenForShortcuts(app, { views: Object.keys(TABS), search: filters.search, help, focusView });
}
