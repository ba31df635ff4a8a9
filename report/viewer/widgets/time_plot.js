/** Paints what lies along time: the axis, stacked bands, spans and series. */

import { colour } from "../../web/theme.js";
import { BAND_STYLES } from "../analysis/styles.js";
import { BAND_COUNT } from "../data/bins.js";
import { SPAN } from "../data/model.js";

/** @import { Period, Series, Span } from "../data/model.js" */
/** @typedef {{context: CanvasRenderingContext2D, width: number, height: number}} Surface */

const PIXELS_PER_BIN = 3;
const PIXELS_PER_TICK = 80;

/** By enum span_kind. */
export const SPAN_STYLES = [
    { title: "Paused", token: "--line-strong" },
    { title: "Mark", token: "--text-soft" },
    { title: "Task", token: "--task" },
    { title: "GC pause", token: "--band-gc" },
    { title: "Safepoint", token: "--text-faint" },
];

/** @param {number} width */
export function binCount(width) {
    return Math.min(Math.max(Math.round(width / PIXELS_PER_BIN), 1), 2000);
}

/**
 * @param {Period} period
 * @param {number} width
 */
function scaleOf({ start, end }, width) {
    return (/** @type {number} */ time) => ((time - start) * width) / (end - start);
}

/**
 * @param {Surface} surface
 * @param {Period} period
 */
export function paintAxis({ context, width, height }, period) {
    const least = Math.max(((period.end - period.start) * PIXELS_PER_TICK) / width, 1);
    const magnitude = 10 ** Math.floor(Math.log10(least));
    const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= least) ?? 10);
    const xOf = scaleOf(period, width);
    for (let tick = Math.ceil(period.start / step); tick * step < period.end; tick++) {
        const x = Math.round(xOf(tick * step));
        const text = `${(tick * step) / 1e6}s`;
        context.fillStyle = colour("--line");
        context.fillRect(x, 3, 1, height);
        context.fillStyle = colour("--text-faint");
        if (x + 4 + context.measureText(text).width < width) context.fillText(text, x + 4, 10);
    }
}

/** @param {Float64Array} bins of one track */
export function binTotals(bins) {
    const totals = new Float64Array(bins.length / BAND_COUNT);
    for (let i = 0; i < bins.length; i++) totals[Math.floor(i / BAND_COUNT)] += bins[i];
    return totals;
}

/**
 * @param {Surface} surface
 * @param {Float64Array} bins of one track
 * @param {number} full the weight of a bin that reaches up to `top`
 * @param {number} top
 */
export function paintBands({ context, width, height }, bins, full, top) {
    const count = bins.length / BAND_COUNT;
    const snap = (/** @type {number} */ x) => Math.round(x * devicePixelRatio) / devicePixelRatio;
    for (let bin = 0; bin < count; bin++) {
        const [left, right] = [bin, bin + 1].map((edge) => snap((edge * width) / count));
        const weights = bins.subarray(bin * BAND_COUNT, (bin + 1) * BAND_COUNT);
        const total = weights.reduce((sum, weight) => sum + weight, 0);
        // The least bit of work stays visible, and none goes over the top.
        const size = Math.max(Math.min(total / full, 1) * (height - top), 1);
        let bottom = height;
        weights.forEach((weight, band) => {
            if (!weight) return;
            const part = (size * weight) / total;
            context.fillStyle = colour(BAND_STYLES[band].token);
            context.fillRect(left, bottom - part, right - left, part);
            bottom -= part;
        });
    }
}

/**
 * Marks are lines, and pauses are hatched over the whole height.
 * @param {Surface} surface
 * @param {Period} period
 * @param {Span[]} spans
 */
export function paintMoments({ context, width, height }, period, spans) {
    const xOf = scaleOf(period, width);
    for (const { kind, start, end } of spans) {
        if (end < period.start || start > period.end) continue;
        const [left, right] = [Math.max(xOf(start), 0), Math.min(xOf(end), width)];
        context.fillStyle = context.strokeStyle = colour(SPAN_STYLES[kind].token);
        if (kind === SPAN.mark) {
            context.fillRect(Math.round(left), 0, 1, height);
            continue;
        }
        context.save();
        context.beginPath();
        context.rect(left, 0, Math.max(right - left, 1), height);
        context.clip();
        context.beginPath();
        for (let x = left - height; x < right; x += 7) {
            context.moveTo(x, height);
            context.lineTo(x + height, 0);
        }
        context.stroke();
        context.restore();
    }
}

/**
 * Boxes with their names, where those fit. One that lies within another is drawn lower, over it.
 * @param {Surface} surface
 * @param {Period} period
 * @param {Span[]} spans by their start
 */
export function paintSpans({ context, width, height }, period, spans) {
    const xOf = scaleOf(period, width);
    /** @type {number[]} */
    let openUntil = [];
    let paintedUntil = -1;
    spans.forEach(({ kind, name, start, end }, index) => {
        if (end < period.start || start > period.end || xOf(end) < paintedUntil) return;
        paintedUntil = xOf(start) + 1;
        openUntil = openUntil.filter((time) => time > start);
        const top = 4 + Math.min(3 * openUntil.length, 9);
        openUntil.push(end);
        const left = Math.max(xOf(start), 0);
        const size = Math.max(Math.min(xOf(end), width) - left - 1, 1);
        const isBox = kind !== SPAN.mark && kind !== SPAN.pause;
        if (isBox) {
            context.fillStyle = colour("--surface");
            if (size > 3) context.fillRect(left - 1, top - 1, size + 2, height - top - 2);
            context.fillStyle = colour(SPAN_STYLES[kind].token);
            context.fillRect(left, top, size, height - top - 4);
        }
        const next = index + 1 < spans.length ? xOf(spans[index + 1].start) : width;
        const room = Math.min(kind === SPAN.mark ? width : size, next - left, width - left);
        const text = name || SPAN_STYLES[kind].title;
        if (room < 20 || context.measureText(text).width > room - 8) return;
        context.fillStyle = colour(
            kind === SPAN.task ? "--on-flame" : isBox ? "--surface" : "--text",
        );
        context.fillText(text, left + 4, (top + height - 3) / 2);
    });
}

/**
 * A reading stands for the time since the one before it.
 * @param {Surface} surface
 * @param {Period} period
 * @param {Series} series
 * @param {number} full
 */
export function paintSeries({ context, width, height }, period, { times, values }, full) {
    const xOf = scaleOf(period, width);
    const clamped = (/** @type {number} */ time) => Math.min(Math.max(xOf(time), -2), width + 2);
    const first = clamped(2 * times[0] - (times[1] ?? times[0]));
    context.beginPath();
    times.forEach((time, i) => {
        const y = height - 0.5 - (values[i] / full) * (height - 4);
        context.lineTo(i ? clamped(times[i - 1]) : first, y);
        context.lineTo(clamped(time), y);
    });
    context.strokeStyle = context.fillStyle = colour("--series-1");
    context.stroke();
    context.lineTo(clamped(times[times.length - 1]), height);
    context.lineTo(first, height);
    context.globalAlpha = 0.18;
    context.fill();
    context.globalAlpha = 1;
}
