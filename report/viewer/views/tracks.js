/** Which rows the timeline has: marks, system metrics, and the processes with their threads. */

import { SPAN } from "../data/model.js";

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
        const whole = all.find(({ subject }) => !subject);
        const parts = all
            .filter((series) => series !== whole)
            .map((series) =>
                track(whole ? series.subject : `${name} ${series.subject}`, whole ? 2 : 1, {
                    series,
                }),
            );
        return whole ? track(name, 1, { series: whole, children: parts, isOpen: false }) : parts;
    });
}

/**
 * Classes grouped by a facet: the application's threads first, then by rank, then the busiest.
 * @param {Model} model
 * @param {number[]} classes
 * @param {"process" | "thread"} facet
 */
function ordered(model, classes, facet) {
    const { weight } = model.classes;
    const isRunning = (/** @type {number} */ id) => model.label("metric", id) === "cpu-time";
    const groups = [...groupBy(classes, (id) => model.facets[facet].labelOf[id])].map(
        ([label, ids]) => ({
            ids,
            contents: { facet, label, sampleClass: ids[0] },
            title: model.labels[label],
            isOwn: facet === "process" || model.label("thread-kind", ids[0]) === "application",
            rank: Number(model.label("rank", ids[0])) || 0,
            work: ids.reduce((sum, id) => sum + (isRunning(id) ? weight[id] : 0), 0),
        }),
    );
    return groups.sort(
        (a, b) => Number(b.isOwn) - Number(a.isOwn) || a.rank - b.rank || b.work - a.work,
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
