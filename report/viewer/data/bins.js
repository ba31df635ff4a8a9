/** Weights over time, of samples that are in the page. bins.c describes them. */

import { WAIT_IDLE } from "./model.js";

/** @import { Samples } from "./criteria.js" */
/** @import { Model, Period } from "./model.js" */

export const ACTIVITY_COUNT = 5;
export const BAND_COUNT = 11;
export const IDLE_BAND = ACTIVITY_COUNT + WAIT_IDLE - 1;

/**
 * @param {Model} model
 * @param {number} sampleClass
 */
export function bandOf({ classes }, sampleClass) {
    const wait = classes.wait[sampleClass];
    return wait ? ACTIVITY_COUNT + wait - 1 : classes.activity[sampleClass];
}

/**
 * @param {Model} model
 * @param {Samples} all
 * @param {{indices: Int32Array, weights: Float64Array}} selected
 * @param {Period} period
 * @param {number} count
 * @param {number[]} tracks
 */
export function binSamples(model, all, { indices, weights }, period, count, tracks) {
    const timeMetrics = model.metrics.filter(({ unit }) => unit === "s").map(({ name }) => name);
    const trackOfLabel = new Map(tracks.map((label, track) => [label, track]));
    const classes = Array.from(model.classes.wait, (wait, id) => ({
        isTick: !wait && timeMetrics.includes(model.label("metric", id)),
        offsets: [0, model.facets.process.labelOf[id], model.facets.thread.labelOf[id]]
            .flatMap((label) => trackOfLabel.get(label) ?? [])
            .map((track) => track * count * BAND_COUNT + bandOf(model, id)),
    }));

    const bins = new Float64Array(tracks.length * count * BAND_COUNT);
    const binsPerUs = count / (period.end - period.start);
    const blur = model.stepUs > 1 ? model.stepUs : 0;
    for (let i = 0; i < indices.length; i++) {
        const row = indices[i];
        const { isTick, offsets } = classes[all.class[row]];
        const time = all.time[row] - period.start;
        const lead = isTick ? Math.max(weights[i] / all.samples[row] / 1000 - blur, 0) : 0;
        const from = (time - lead) * binsPerUs;
        const until = (time + Math.max(all.duration[row], blur)) * binsPerUs;
        const last = Math.min(until > from ? Math.ceil(until) - 1 : Math.floor(from), count - 1);
        for (let bin = Math.max(Math.floor(from), 0); bin <= last; bin++) {
            const overlap = Math.min(until, bin + 1) - Math.max(from, bin);
            const weight = until > from ? (weights[i] * overlap) / (until - from) : weights[i];
            for (const offset of offsets) bins[offset + bin * BAND_COUNT] += weight;
        }
    }
    return bins;
}
