/** Which rows the timeline has: marks, system metrics, and the processes with their threads. */

import { SPAN, WAIT_CPU, WAIT_IDLE } from "../data/model.js";

/** @import { Model, Series, Span } from "../data/model.js" */

/**
 * @typedef {object} Track
 * @property {string} title
 * @property {number} level of indentation
 * @property {Track[]} children
 * @property {boolean} isOpen
 * @property {"process" | "thread"} [facet] of a track of samples
 * @property {number} [label] its id in that facet
 * @property {number} [sampleClass] one of its classes
 * @property {Span[]} [spans]
 * @property {Series} [series]
 */

/** With more processes than this, each starts as one row. */
const MAX_OPEN_PROCESSES = 3;

/** Short, since a track's label also holds its peak. */
const SERIES_TITLES = new Map([
    ["cpu.use", "CPU use"],
    ["cpu.iowait", "CPU in I/O wait"],
    ["memory.used", "Memory used"],
    ["memory.cache", "Page cache"],
    ["memory.dirty", "Dirty pages"],
    ["memory.read", "Memory reads"],
    ["memory.write", "Memory writes"],
    ["disk.read", "Disk reads"],
    ["disk.write", "Disk writes"],
    ["disk.busy", "Disk busy"],
    ["net.receive", "Network in"],
    ["net.send", "Network out"],
]);

/** @param {string} name */
export function seriesTitle(name) {
    return SERIES_TITLES.get(name) ?? name;
}

/**
 * @param {string} title
 * @param {number} level
 * @param {Partial<Track>} contents
 * @returns {Track}
 */
function track(title, level, contents) {
    return { title, level, children: [], isOpen: true, ...contents };
}

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
function groupBy(items, keyOf) {
    /** @type {Map<Key, Item[]>} */
    const groups = new Map();
    for (const item of items) {
        const key = keyOf(item);
        if (!groups.get(key)?.push(item)) groups.set(key, [item]);
    }
    return groups;
}

/**
 * @param {string} title
 * @param {number} level
 * @param {Span[] | undefined} spans
 */
function spanTracks(title, level, spans) {
    return spans?.length ? [track(title, level, { spans })] : [];
}

/**
 * A metric's total, if it has one, opens into its devices.
 * @param {Model} model
 */
function seriesTracks(model) {
    return [...groupBy(model.series, ({ name }) => name)].flatMap(([name, all]) => {
        const title = seriesTitle(name);
        const whole = all.find(({ subject }) => !subject);
        const parts = all
            .filter((series) => series !== whole)
            .map((series) =>
                track(whole ? series.subject : `${title} ${series.subject}`, whole ? 2 : 1, {
                    series,
                }),
            );
        return whole ? track(title, 1, { series: whole, children: parts, isOpen: false }) : parts;
    });
}

/**
 * Classes grouped by a facet: the application's threads first, then by rank, then the busiest.
 * Those that only ever waited for work come last of all.
 * @param {Model} model
 * @param {number[]} classes
 * @param {"process" | "thread"} facet
 */
function ordered(model, classes, facet) {
    const { weight, wait } = model.classes;
    const isActive = (/** @type {number} */ id) => wait[id] !== WAIT_IDLE && wait[id] !== WAIT_CPU;
    const byName = new Intl.Collator("en", { numeric: true });
    const isRunning = (/** @type {number} */ id) => model.label("metric", id) === "cpu-time";
    const groups = [...groupBy(classes, (id) => model.facets[facet].labelOf[id])].map(
        ([label, ids]) => ({
            ids,
            contents: { facet, label, sampleClass: ids[0] },
            title: model.labels[label],
            isActive: facet === "process" || ids.some(isActive),
            isOwn: facet === "process" || model.label("thread-kind", ids[0]) === "application",
            rank: Number(model.label("rank", ids[0])) || 0,
            work: ids.reduce((sum, id) => sum + (isRunning(id) ? weight[id] : 0), 0),
        }),
    );
    return groups.sort(
        (a, b) =>
            Number(b.isActive) - Number(a.isActive) ||
            Number(b.isOwn) - Number(a.isOwn) ||
            a.rank - b.rank ||
            b.work - a.work ||
            byName.compare(a.title, b.title),
    );
}

/** @param {Model} model */
export function buildTracks(model) {
    /** @param {number[]} kinds */
    const spansOf = (...kinds) => model.spans.filter(({ kind }) => kinds.includes(kind));
    const tasks = groupBy(spansOf(SPAN.task), ({ thread }) => thread);
    const stops = groupBy(spansOf(SPAN.gcPause, SPAN.safepoint), ({ process }) => process);
    const classes = Array.from(model.classes.wait, (_, id) => id).slice(1);

    const processes = ordered(model, classes, "process").map((process, _, all) => {
        const threads = ordered(model, process.ids, "thread").flatMap(({ title, contents }) => [
            track(title, 1, contents),
            ...spanTracks("Tasks", 2, tasks.get(contents.label)),
        ]);
        const children = [
            ...spanTracks("GC and safepoints", 1, stops.get(process.contents.label)),
            ...threads,
        ];
        return track(process.title, 0, {
            ...process.contents,
            children,
            isOpen: all.length <= MAX_OPEN_PROCESSES,
        });
    });
    const series = seriesTracks(model);
    return [
        ...spanTracks("Marks", 0, spansOf(SPAN.mark, SPAN.pause)),
        ...spanTracks("GC and safepoints", 0, stops.get(0)),
        ...(series.length ? [track("System", 0, { children: series })] : []),
        ...processes,
    ];
}

/**
 * @param {Track[]} tracks
 * @returns {Track[]}
 */
export function openTracks(tracks) {
    return tracks.flatMap((one) => [one, ...(one.isOpen ? openTracks(one.children) : [])]);
}
