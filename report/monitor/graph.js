/** One graph: a title, a chart and a legend. */

import { Chart } from "../web/chart.js";
import { element, fill, iconButton, swatch } from "../web/dom.js";
import { formatValue } from "../web/units.js";
import { EACH } from "./layout.js";
import { pointsIn, valueAt } from "./store.js";
import { formatClock } from "./viewport.js";

/** @import { Metric } from "./feed.js" */
/** @import { Entry, GraphPlan, Layout } from "./layout.js" */
/** @import { Series, Store } from "./store.js" */
/** @import { Viewport } from "./viewport.js" */

const COLOURS = 8;
const TOP_COUNT = 6;
const MOST_IN_LEGEND = 8;

const GROUP_TITLES = new Map([
    ["cpu", "CPU"],
    ["memory", "Memory"],
    ["pressure", "Pressure"],
    ["disk", "Disk"],
    ["net", "Network"],
    ["gpu", "GPU"],
    ["process", "Processes"],
    ["container", "Containers"],
]);

/** @param {string} name of a metric */
export function groupOf(name) {
    const [group] = name.split(".");
    return GROUP_TITLES.get(group) ?? group;
}

/**
 * @param {Store} store
 * @param {Entry} entry
 */
export function entryTitle(store, { metric, subject }) {
    const { title, hasTotal, subjectKind } = /** @type {Metric} */ (store.metrics.get(metric));
    if (subject === EACH) return hasTotal ? `${title}, each ${subjectKind}` : title;
    return subject ? `${title}: ${subject}` : title;
}

/**
 * @param {Store} store
 * @param {GraphPlan} plan
 */
export function graphTitle(store, { entries }) {
    if (entries.length === 1) return entryTitle(store, entries[0]);
    return [...new Set(entries.map(({ metric }) => groupOf(metric)))].join(" + ");
}

/**
 * The greatest now, the highest spikes and the greatest overall, in turns.
 * @param {{series: Series, now: number, peak: number, sum: number}[]} candidates
 */
function standouts(candidates) {
    const measures = /** @type {const} */ (["now", "peak", "sum"]);
    const rankings = measures.map((key) => candidates.toSorted((a, b) => b[key] - a[key]));
    const inTurns = candidates.flatMap((_, rank) => rankings.map((ranking) => ranking[rank]));
    const chosen = new Set([...new Set(inTurns)].slice(0, TOP_COUNT));
    return candidates.filter((each) => chosen.has(each)).map(({ series }) => series);
}

export class Graph {
    /** @type {Series[]} */
    shown = [];
    /** @type {Map<Series, number>} */
    #colours = new Map();
    /** @type {Map<Entry, HTMLElement>} */
    #keys = new Map();
    #title = element("h2", { class: "ellipsis" });
    #legend = element("div", { class: "legend" });
    #chart;
    #store;
    #layout;
    #viewport;

    /**
     * @param {GraphPlan} plan
     * @param {{store: Store, layout: Layout, viewport: Viewport}} parts
     */
    constructor(plan, { store, layout, viewport }) {
        this.plan = plan;
        this.#store = store;
        this.#layout = layout;
        this.#viewport = viewport;
        this.#chart = new Chart({
            formatTime: formatClock,
            onSelect: (from, to) => viewport.select(from, to),
        });
        const remove = iconButton("close", "Remove this graph", () => layout.remove(plan));
        this.element = element(
            "section",
            { class: "card graph" },
            element("header", {}, this.#title, remove),
            element("div", { class: "plot" }, this.#chart.canvas),
            this.#legend,
        );
    }

    destroy() {
        this.#chart.destroy();
    }

    /** After its entries have changed. */
    rebuild() {
        const { entries } = this.plan;
        this.#title.textContent = graphTitle(this.#store, this.plan);
        this.#chart.canvas.ariaLabel = `Graph of ${this.#title.textContent}`;
        this.#keys = new Map(entries.map((entry) => [entry, element("span", { class: "keys" })]));
        const parts = [...this.#keys].map(([entry, keys]) => {
            const label = `Remove ${entryTitle(this.#store, entry)}`;
            const remove = iconButton("close", label, () => this.#layout.remove(this.plan, entry));
            return element("span", { class: "entry" }, keys, entries.length > 1 && remove);
        });
        fill(this.#legend, ...parts);
    }

    /**
     * Processes and containers are many, so only those that stand out are shown.
     * @param {Entry} entry
     */
    #seriesOf({ metric, subject }) {
        if (subject !== EACH) return [this.#store.find(metric, subject) ?? []].flat();
        const present = this.#store
            .subjectsOf(metric)
            .map((series) => ({ series, points: pointsIn(series, this.#viewport) }))
            .filter(({ points }) => points.length);
        if (this.#store.metrics.get(metric)?.hasTotal) return present.map(({ series }) => series);
        return standouts(
            present.map(({ series, points }) => ({
                series,
                now: valueAt(series, this.#viewport.to) || 0,
                peak: Math.max(...points.map(({ value }) => value)),
                sum: points.reduce((sum, { value }) => sum + value, 0),
            })),
        );
    }

    /** A series keeps its colour for as long as it is shown. */
    #assignColours() {
        const shown = new Set(this.shown);
        for (const series of this.#colours.keys())
            if (!shown.has(series)) this.#colours.delete(series);
        for (const series of shown) {
            if (this.#colours.has(series)) continue;
            const taken = new Set(this.#colours.values());
            let index = 0;
            while (taken.has(index)) index++;
            this.#colours.set(series, index);
        }
    }

    /** @param {Series} series */
    #line(series) {
        const { metric, subject, times, values } = series;
        const isAlone = this.plan.entries.every((entry) => entry.metric === metric.name);
        const label =
            subject && isAlone
                ? subject
                : entryTitle(this.#store, { metric: metric.name, subject });
        const colour = `--series-${((this.#colours.get(series) ?? 0) % COLOURS) + 1}`;
        return { label, colour, unit: metric.unit, times, values };
    }

    /** @param {Series} series */
    #key(series) {
        const { label, colour, unit } = this.#line(series);
        return element(
            "span",
            { class: "key", title: label },
            swatch(colour),
            element("span", { class: "ellipsis" }, label),
            element(
                "b",
                { class: "number" },
                formatValue(valueAt(series, this.#viewport.to), unit),
            ),
        );
    }

    /**
     * @param {import("./feed.js").Trigger[]} triggers
     * @param {{from: number, to: number}[]} bands
     */
    update(triggers, bands) {
        const groups = [...this.#keys].map(([entry, keys]) => ({
            entry,
            keys,
            members: this.#seriesOf(entry),
        }));
        this.shown = [...new Set(groups.flatMap(({ members }) => members))];
        this.#assignColours();
        for (const { entry, keys, members } of groups) {
            const rest = members.length - MOST_IN_LEGEND;
            const absence = `${entryTitle(this.#store, entry)}: not available`;
            const note = !members.length ? absence : rest > 0 && `and ${rest} more`;
            fill(
                keys,
                ...members.slice(0, MOST_IN_LEGEND).map((series) => this.#key(series)),
                note && element("span", { class: "key" }, note),
            );
        }
        const limits = triggers.flatMap(({ metric, threshold }) => {
            const unit = this.shown.find((series) => series.metric.name === metric)?.metric.unit;
            return unit === undefined ? [] : [{ unit, value: threshold }];
        });
        const { from, to } = this.#viewport;
        const lines = this.shown.map((series) => this.#line(series));
        this.#chart.show({ lines, from, to, bands, limits });
    }
}
