/** The bins of the timeline's tracks, each fetched when it first comes into sight. */

import { ACTIVITY_COUNT, BAND_COUNT, IDLE_BAND } from "../data/bins.js";
import { binTotals } from "../widgets/time_plot.js";

/** @import { App } from "../app.js" */
/** @import { Period } from "../data/model.js" */
/** @import { Selection } from "../data/source.js" */
/** @import { Track } from "./tracks.js" */

/** A track that these filters leave out is still drawn, though fainter, so that it can be picked. */
export const TRACK_FACETS = ["thread", "thread-kind", "process", "rank", "container"];

/**
 * A thread either runs or waits, so any metric of time shows both.
 * @param {App} app
 * @returns {Selection}
 */
export function trackSelection({ selection, metric, model }) {
    const filters = Object.fromEntries(
        Object.entries(selection.filters).filter(([facet]) => !TRACK_FACETS.includes(facet)),
    );
    const wall = model.metrics.find(({ name }) => name === "wall-time");
    if (wall && metric.includes.some((name) => wall.includes.includes(name)))
        filters.metric = wall.includes;
    return { ...selection, filters, time: null, idle: true };
}

/** @param {App} app */
export function countedBands({ selection, metric }) {
    return Array.from({ length: BAND_COUNT }, (_, band) => {
        if (band < ACTIVITY_COUNT) return metric.name !== "wait-time";
        return metric.name !== "cpu-time" && (selection.idle || band !== IDLE_BAND);
    });
}

export class TrackBins {
    /** @type {Map<number, Float64Array>} */
    #byLabel = new Map();
    #isFetching = false;
    /** The heaviest bin so far, for tracks of one facet to share their scale. */
    #peaks = { process: 0, thread: 0 };

    /**
     * @param {App} app
     * @param {Period} period
     * @param {number} count
     */
    constructor(app, period, count) {
        this.source = app.source;
        this.selection = trackSelection(app);
        /** A process sums its threads, and so shows only what the metric counts. */
        this.isCounted = countedBands(app);
        this.period = period;
        this.count = count;
        /** The weight of one thread that is busy for a whole bin; 0 if the metric is no time. */
        this.oneThread = app.metric.unit === "s" ? (1000 * (period.end - period.start)) / count : 0;
    }

    /** @param {Track} track */
    of({ label = 0 }) {
        return this.#byLabel.get(label);
    }

    /**
     * The weight that fills a track's height.
     * @param {"process" | "thread"} facet
     */
    full(facet) {
        return facet === "thread" && this.oneThread
            ? this.oneThread
            : Math.max(this.#peaks[facet], this.oneThread);
    }

    /**
     * Whether `fetch()` has anything to do. One question at a time is asked.
     * @param {Track[]} tracks
     */
    lacks(tracks) {
        return !this.#isFetching && tracks.some(({ label }) => label && !this.#byLabel.has(label));
    }

    /** @param {Track[]} tracks */
    async fetch(tracks) {
        const missing = new Map(
            tracks.flatMap(({ label, facet }) =>
                label && facet && !this.#byLabel.has(label) ? [[label, facet]] : [],
            ),
        );
        this.#isFetching = true;
        const all = await this.source.bins(this.selection, this.period, this.count, [
            ...missing.keys(),
        ]);
        this.#isFetching = false;
        const size = all.length / missing.size;
        [...missing].forEach(([label, facet], index) => {
            const bins = all.subarray(index * size, (index + 1) * size);
            for (let i = 0; facet === "process" && i < bins.length; i++)
                if (!this.isCounted[i % BAND_COUNT]) bins[i] = 0;
            this.#byLabel.set(label, bins);
            this.#peaks[facet] = Math.max(this.#peaks[facet], ...binTotals(bins));
        });
    }
}
