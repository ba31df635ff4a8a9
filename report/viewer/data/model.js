/** What a result holds besides its samples. model.c, facets.c and events.c write it. */

import { KIND, mergeFunctions, RARE_CALLERS } from "./functions.js";

/** @import { Fn } from "./functions.js" */
/** @import { Packet } from "./packet.js" */

/** The values of enum span_kind. */
export const SPAN = { pause: 0, mark: 1, task: 2, gcPause: 3, safepoint: 4 };
export const WAIT_CPU = 4;
export const WAIT_IDLE = 5;

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} title
 * @property {string} unit
 * @property {string[]} includes the stored metrics that it sums
 * @property {boolean} countsSamples false for waits, allocations and I/O calls
 *
 * @typedef {{isOfSites: boolean, labelOf: Int32Array}} Facet
 * @typedef {{start: number, end: number}} Period in microseconds
 * @typedef {Period & {kind: number, name: string, thread: number, process: number}} Span
 * @typedef {{name: string, subject: string, unit: string, times: number[], values: number[]}} Series
 *
 * @typedef {object} SummaryTable
 * @property {string} id
 * @property {string | null} title
 * @property {boolean} isItems named values, as opposed to columns under a header
 * @property {{id: string, title: string, isNumber: boolean}[]} columns
 * @property {{id: string | null, depth: number, cells: string[]}[]} rows
 */

/** @param {Packet} packet */
function readSpans(packet) {
    const values = packet.numbers("spans");
    /** @type {Span[]} */
    const spans = [];
    for (let i = 0, start = 0; i < values.length; i += 6) {
        start += values[i];
        spans.push({
            start,
            end: start + values[i + 1],
            kind: values[i + 2],
            name: packet.header.spanNames[values[i + 3]],
            thread: values[i + 4],
            process: values[i + 5],
        });
    }
    return spans;
}

/** @param {Packet} packet */
function readSeries(packet) {
    const numbers = packet.numbers("readings");
    let next = 0;
    /** @type {[string, string, string, number][]} */
    const list = packet.header.series;
    return list.map(([name, subject, unit, count]) => {
        /** @type {Series} */
        const series = { name, subject, unit, times: [], values: [] };
        for (let i = 0, time = 0; i < count; i++) {
            time += numbers[next++];
            series.times.push(time);
            series.values.push(numbers[next++]);
        }
        return series;
    });
}

/**
 * A site is a frame without its address, and a class is all that a sample has besides its stack and
 * time. Class 0 is none. One site is added for the marker of folded paths.
 */
export class Model {
    /** @type {Map<string, number> | undefined} */
    #idOfLabel;
    /** @type {number[][] | undefined} */
    #sitesOfFunction;

    /**
     * @param {Packet} packet
     * @param {Fn[]} functions those of earlier results, to which this one's are added
     */
    constructor(packet, functions) {
        const { header } = packet;
        /** @type {string} */
        this.name = header.name;
        /** @type {Period} */
        this.run = { start: header.startUs, end: header.endUs };
        /** The resolution of the samples' times. @type {number} */
        this.stepUs = header.stepUs ?? 1;
        /** @type {number} */
        this.sampleCount = header.sampleCount;
        /** @type {boolean} */
        this.hasStacks = header.hasStacks;
        /** By the command line. @type {boolean} */
        this.isFiltered = header.isFiltered;
        /** @type {number} */
        this.omittedSpans = header.omittedSpans;
        /** @type {number} */
        this.readingsPerPoint = header.readingsPerPoint;
        /** @type {Metric[]} */
        this.metrics = header.metrics;
        /** @type {SummaryTable[]} */
        this.summary = header.summary;
        /** @type {string[]} */
        this.labels = header.labels;
        /** @type {string[]} */
        this.files = header.files;
        /** @type {Record<string, Facet>} */
        this.facets = {};
        for (const { name, isOfSites } of header.facets)
            this.facets[name] = { isOfSites, labelOf: packet.ids(name) };
        this.classes = {
            activity: packet.ids("class.activity"),
            wait: packet.ids("class.wait"),
            weight: packet.numbers("class.weight"),
        };
        this.spans = readSpans(packet);
        this.series = readSeries(packet);

        const ownFunction = packet.steps("site.function");
        this.functions = functions;
        /** By the id that this result's own data use. */
        this.functionIds = mergeFunctions(functions, this.#readFunctions(packet, ownFunction));
        this.sites = {
            fn: new Int32Array(ownFunction.length + 1).map(
                (_, site) => this.functionIds[ownFunction[site] ?? this.functionIds.length - 1],
            ),
            file: packet.ids("site.file"),
            line: packet.ids("site.line"),
            tier: packet.ids("site.tier"),
            inlined: packet.ids("site.inlined"),
        };
    }

    /**
     * @param {Packet} packet
     * @param {Float64Array} functionOfSite
     */
    #readFunctions(packet, functionOfSite) {
        /** @type {[string, boolean, string, number, boolean][]} */
        const rows = [...packet.header.functions, [RARE_CALLERS, true, "", KIND.marker, false]];
        const functions = rows.map(([name, extendsName, rest, kind, isUser]) => {
            const fullName = extendsName ? name + rest : rest;
            return { name, fullName, isOverloaded: false, kind, isUser, module: "" };
        });
        functionOfSite.forEach((id, site) => {
            if (functions[id].kind !== KIND.java && functions[id].kind !== KIND.marker)
                functions[id].module = this.label("module", site);
        });
        return functions;
    }

    /**
     * @param {string} facet
     * @param {number} member a site or a class
     */
    label(facet, member) {
        return this.labels[this.facets[facet].labelOf[member]];
    }

    /**
     * 0, which labels nothing, if the result does not have it.
     * @param {string} label
     */
    labelId(label) {
        this.#idOfLabel ??= new Map(this.labels.map((text, id) => [text, id]));
        return this.#idOfLabel.get(label) ?? 0;
    }

    /**
     * Whether a facet tells anything apart.
     * @param {string} facet
     */
    varies(facet) {
        const { labelOf } = this.facets[facet];
        return labelOf.some((label, member) => member > 0 && label !== labelOf[1]);
    }

    /** @param {number} fn */
    sitesOf(fn) {
        if (!this.#sitesOfFunction) {
            this.#sitesOfFunction = this.functions.map(() => []);
            for (let site = 0; site < this.sites.line.length; site++)
                this.#sitesOfFunction[this.sites.fn[site]].push(site);
        }
        return this.#sitesOfFunction[fn];
    }
}
