/** One row of the timeline: its label, and what its plot shows and says. */

import { element } from "../../web/dom.js";
import { prepareCanvas } from "../../web/theme.js";
import { formatValue } from "../../web/units.js";
import { SPAN } from "../data/model.js";
import { describeBin } from "../widgets/bin_tooltip.js";
import { formatDuration, formatTime } from "../widgets/format.js";
import {
    paintBands,
    paintMoments,
    paintSeries,
    paintSpans,
    SPAN_STYLES,
} from "../widgets/time_plot.js";
import { TRACK_FACETS } from "./track_bins.js";
import { seriesTitle } from "./tracks.js";

/** @import { App } from "../app.js" */
/** @import { Series, Span } from "../data/model.js" */
/** @import { TrackBins } from "./track_bins.js" */
/** @import { Track } from "./tracks.js" */

/** @param {Series} series */
function peakOf({ values }) {
    return values.reduce((peak, value) => Math.max(peak, value), 0);
}

/**
 * The reading that fills a track's height.
 * @param {Series} series
 */
function fullOf(series) {
    return Math.max(peakOf(series), series.unit === "%" ? 100 : 1);
}

/**
 * @param {number} value
 * @param {Series} series
 */
function formatReading(value, { unit }) {
    return formatValue(value, unit === "bytes" ? "B" : unit);
}

/** @param {Series} series */
function formatPeak(series) {
    const peak = peakOf(series);
    return `${peak ? "≤ " : ""}${formatReading(peak, series)}`;
}

/**
 * Filters by a track, or no longer. With `isAdded`, those picked before stay.
 * @param {App} app
 * @param {Track} track
 * @param {boolean} isAdded
 */
export function pickTrack(app, { facet, title }, isAdded) {
    if (!facet) return;
    const picked = app.state.filters[facet] ?? [];
    const others = isAdded ? picked.filter((label) => label !== title) : [];
    const isDropped = picked.includes(title) && (isAdded || picked.length === 1);
    const filters = Object.entries(
        app.filtered(facet, isDropped ? others : [...others, title]).filters,
    );
    app.update({
        filters: Object.fromEntries(
            filters.filter(([name]) => name === facet || !TRACK_FACETS.includes(name)),
        ),
    });
}

/**
 * @param {App} app
 * @param {Track} track
 * @param {() => void} onToggle
 */
export function trackRow(app, track, onToggle) {
    const { facet, title, level, children, series } = track;
    const [, name, ids] = (facet && /^(.*) \(([PT]ID: \d+).*\)$/.exec(title)) || [title, title, ""];
    const note = series ? formatPeak(series) : ids.replace(/^.*: /, "");
    const label = element(
        "div",
        {
            class: "track-label",
            title: facet ? `${title}\nClick to filter; with Ctrl, to add.` : title,
            onclick: (/** @type {MouseEvent} */ event) =>
                pickTrack(app, track, event.ctrlKey || event.metaKey),
        },
        element("span", {
            class: "handle",
            onclick(/** @type {MouseEvent} */ event) {
                event.stopPropagation();
                onToggle();
            },
        }),
        element("span", { class: "ellipsis" }, name),
        element("span", { class: "faint number" }, note),
    );
    const attributes = {
        class: `row track ${facet ?? "other"}`,
        role: "treeitem",
        "aria-level": level + 1,
        "aria-expanded": children.length > 0 && `${track.isOpen}`,
        style: { "--level": level },
    };
    return element("div", attributes, label, element("canvas"));
}

/**
 * Whether the filters leave a track of samples out.
 * @param {App} app
 * @param {Track} track
 */
export function isLeftOut({ state, model }, { facet, sampleClass = 0, children }) {
    /** @type {(id: number) => boolean} */
    const fails = (id) =>
        TRACK_FACETS.some((name) => state.filters[name]?.includes(model.label(name, id)) === false);
    if (facet === "thread") return fails(sampleClass);
    return (
        facet === "process" &&
        children.every((child) => !child.sampleClass || fails(child.sampleClass))
    );
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Track} track
 * @param {TrackBins} bins
 * @param {Span[]} moments
 */
export function paintTrack(canvas, track, bins, moments) {
    const surface = prepareCanvas(canvas);
    const own = bins.of(track);
    if (own && track.facet) paintBands(surface, own, bins.full(track.facet), 4);
    if (track.series) paintSeries(surface, bins.period, track.series, fullOf(track.series));
    paintMoments(surface, bins.period, moments);
    if (track.spans) paintSpans(surface, bins.period, track.spans);
}

/**
 * The innermost span at a time, give or take `reach`.
 * @param {Track} track
 * @param {number} time
 * @param {number} reach
 */
export function spanAt({ spans = [] }, time, reach) {
    /** @param {number} slack */
    const find = (slack) =>
        spans.findLast(({ start, end }) => start - slack <= time && time <= end + slack);
    return find(0) ?? find(reach);
}

/**
 * @param {App} app
 * @param {Track} track
 * @param {TrackBins} bins
 * @param {number} time
 * @param {number} reach
 * @returns {import("../../web/dom.js").Child[]} for a tooltip; none if there is nothing to say
 */
export function describeTrack(app, track, bins, time, reach) {
    const own = bins.of(track);
    if (own)
        return [
            element("div", { class: "soft" }, track.title),
            ...describeBin(app.scene, own, bins.period, time),
        ];
    const span = spanAt(track, time, reach);
    if (span) {
        const { title } = SPAN_STYLES[span.kind];
        const length =
            span.kind === SPAN.mark ? "" : ` for ${formatDuration(span.end - span.start)}`;
        return [
            element("strong", {}, span.name || title),
            element("div", { class: "soft" }, `${title} at ${formatTime(span.start)}${length}`),
        ];
    }
    const { series } = track;
    const index = series?.times.findIndex((end) => end >= time) ?? -1;
    if (!series || index < 0) return [];
    return [
        element("div", { class: "soft" }, `${seriesTitle(series.name)} ${series.subject}`),
        element("strong", {}, formatReading(series.values[index], series)),
    ];
}
