/** Which metrics are on which graph. The browser remembers it. */

/** @import { Metric } from "./feed.js" */

/**
 * A subject of "" is the total, and EACH stands for all subjects.
 * @typedef {{metric: string, subject: string}} Entry
 * @typedef {{entries: Entry[]}} GraphPlan
 */

export const EACH = "*";

const STORAGE_KEY = "prof.monitor.layout";
const AXES = 2;
const DEFAULT_GRAPHS = [
    ["cpu.use", "cpu.kernel", "cpu.iowait"],
    ["process.cpu"],
    ["memory.used", "memory.cache"],
    ["pressure.cpu", "pressure.memory", "pressure.io"],
    ["disk.read", "disk.write"],
    ["net.receive", "net.send"],
    ["gpu.use", "gpu.memory"],
    ["container.cpu"],
];

/**
 * What a metric's own row stands for.
 * @param {Metric} metric
 * @returns {Entry}
 */
export function mainEntry(metric) {
    return { metric: metric.name, subject: metric.hasTotal ? "" : EACH };
}

export class Layout {
    /** @type {GraphPlan[]} */
    graphs = [];
    #store;
    #onChange;

    /**
     * @param {import("./store.js").Store} store with a sample in it, to tell what is available
     * @param {() => void} onChange
     */
    constructor(store, onChange) {
        this.#store = store;
        this.#onChange = onChange;
        this.graphs = this.#remembered() ?? this.#defaults();
    }

    #defaults() {
        return DEFAULT_GRAPHS.map((names) => ({
            entries: names
                .filter((name) => this.#store.isAvailable(name))
                .flatMap((name) => this.#store.metrics.get(name) ?? [])
                .map(mainEntry),
        })).filter(({ entries }) => entries.length);
    }

    #remembered() {
        try {
            /** @type {GraphPlan[]} */
            const graphs = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "");
            const isKnown = (/** @type {Entry} */ { metric, subject }) =>
                this.#store.metrics.has(metric) && typeof subject === "string";
            return graphs
                .map(({ entries }) => ({ entries: entries.filter(isKnown) }))
                .filter(({ entries }) => entries.length);
        } catch {
            return undefined;
        }
    }

    /** @param {GraphPlan[] | undefined} graphs undefined for the default */
    #set(graphs) {
        this.graphs = graphs?.filter(({ entries }) => entries.length) ?? this.#defaults();
        try {
            if (graphs) localStorage.setItem(STORAGE_KEY, JSON.stringify(this.graphs));
            else localStorage.removeItem(STORAGE_KEY);
        } catch {
            // A browser may deny storage, and the layout then lasts as long as the page.
        }
        this.#onChange();
    }

    /**
     * A graph has an axis for each of two units, and takes no entry twice.
     * @param {GraphPlan} graph
     * @param {Entry} entry
     */
    fits({ entries }, entry) {
        const units = [...entries, entry].map(
            ({ metric }) => this.#store.metrics.get(metric)?.unit,
        );
        const isThere = entries.some(
            ({ metric, subject }) => metric === entry.metric && subject === entry.subject,
        );
        return !isThere && new Set(units).size <= AXES;
    }

    /**
     * @param {Entry} entry
     * @param {GraphPlan} [graph] without one, it gets a new graph
     */
    add(entry, graph) {
        graph?.entries.push(entry);
        this.#set(graph ? this.graphs : [...this.graphs, { entries: [entry] }]);
    }

    /**
     * @param {GraphPlan} graph
     * @param {Entry} [entry] without one, the whole graph goes
     */
    remove(graph, entry) {
        graph.entries = graph.entries.filter((each) => entry && each !== entry);
        this.#set(this.graphs);
    }

    reset() {
        this.#set(undefined);
    }
}
