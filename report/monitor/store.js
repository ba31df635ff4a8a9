/** The samples that the page has received. Times are Unix seconds. */

import { indexAt } from "../web/chart.js";

/** @import { Metric, Page } from "./feed.js" */

/**
 * @typedef {object} Series
 * @property {Metric} metric
 * @property {string} subject "" for the whole machine
 * @property {number[]} times
 * @property {number[]} values a NaN follows each run of values that has ended
 */

const KEPT_SAMPLES = 7200;
const TRIM_STEP = 600;

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

export class Store {
    /** @type {number[]} */
    times = [];
    #next = 0;
    /** @type {Map<string, Map<string, Series>>} by metric, then by subject */
    #series = new Map();

    /** @param {Metric[]} metrics */
    constructor(metrics) {
        this.metrics = new Map(metrics.map((metric) => [metric.name, metric]));
        for (const { name } of metrics) this.#series.set(name, new Map());
    }

    get end() {
        return this.times.at(-1) ?? Date.now() / 1000;
    }

    get start() {
        return this.times[0] ?? this.end;
    }

    /** @param {Page} page */
    add(page) {
        if (!page.times.length) return;
        const times = page.times.map((ms) => ms / 1000);
        if (page.first > this.#next)
            for (const series of this.#all()) append(series, this.end + 0.001, null);
        this.#next = page.next;

        /** @type {Map<Series, (number | null)[]>} */
        const news = new Map();
        for (const { metric, subject, values } of page.series)
            news.set(this.#open(metric, subject), values);
        for (const series of this.#all()) {
            const values = news.get(series) ?? [];
            for (const [i, time] of times.slice(0, values.length + 1).entries())
                append(series, time, values[i]);
        }
        this.times.push(...times);
        if (this.times.length > KEPT_SAMPLES + TRIM_STEP) this.#trim();
    }

    #all() {
        return [...this.#series.values()].flatMap((bySubject) => [...bySubject.values()]);
    }

    /**
     * @param {string} name
     * @param {string} subject
     */
    #open(name, subject) {
        const metric = /** @type {Metric} */ (this.metrics.get(name));
        const series = this.find(name, subject) ?? { metric, subject, times: [], values: [] };
        this.#series.get(name)?.set(subject, series);
        return series;
    }

    #trim() {
        this.times.splice(0, this.times.length - KEPT_SAMPLES);
        for (const series of this.#all()) {
            const count = indexAt(series.times, this.start);
            series.times.splice(0, count);
            series.values.splice(0, count);
            if (!series.times.length) this.#series.get(series.metric.name)?.delete(series.subject);
        }
    }

    /**
     * @param {string} name
     * @param {string} subject
     */
    find(name, subject) {
        return this.#series.get(name)?.get(subject);
    }

    /**
     * All of a metric but its total, by name.
     * @param {string} name
     */
    subjectsOf(name) {
        return [...(this.#series.get(name)?.values() ?? [])]
            .filter(({ subject }) => subject)
            .sort((a, b) => naturalOrder(a.subject, b.subject));
    }

    /**
     * Before the first sample, nothing is known to be missing.
     * @param {string} name
     */
    isAvailable(name) {
        return !this.times.length || Boolean(this.#series.get(name)?.size);
    }
}

/**
 * @param {Series} series
 * @param {number} time
 * @param {number | null | undefined} value
 */
function append(series, time, value) {
    if (typeof value !== "number" && Number.isNaN(series.values.at(-1) ?? Number.NaN)) return;
    series.times.push(time);
    series.values.push(value ?? Number.NaN);
}

/**
 * The last value up to `time`, or NaN.
 * @param {Series | undefined} series
 * @param {number} time
 */
export function valueAt(series, time) {
    return series?.values[indexAt(series.times, time + 0.0005) - 1] ?? Number.NaN;
}

/**
 * The values of a period, both ends included, with their times.
 * @param {Series} series
 * @param {{from: number, to: number}} period
 */
export function pointsIn({ times, values }, { from, to }) {
    const first = indexAt(times, from);
    return values
        .slice(first, indexAt(times, to + 0.0005))
        .map((value, i) => ({ time: times[first + i], value }))
        .filter(({ value }) => !Number.isNaN(value));
}

/**
 * As -trigger and -format csv have it.
 * @param {Series} series
 */
export function nameOf({ metric, subject }) {
    return subject ? `${metric.name}:${subject}` : metric.name;
}
