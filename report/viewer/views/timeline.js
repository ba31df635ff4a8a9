/** Processes, threads, spans and system metrics over time, above the functions of what is picked. */

import { element, hideTooltip, iconButton, showTooltip } from "../../web/dom.js";
import { onThemeChange, prepareCanvas } from "../../web/theme.js";
import { BAND_STYLES } from "../analysis/styles.js";
import { bandOf } from "../data/bins.js";
import { SPAN } from "../data/model.js";
import { Brush } from "../widgets/brush.js";
import { button, changeDetector, fillControls } from "../widgets/controls.js";
import { legend } from "../widgets/format.js";
import { moveByKey, VirtualList } from "../widgets/list.js";
import { binCount, paintAxis } from "../widgets/time_plot.js";
import { bottomUpGrid } from "./bottom_up.js";
import { countedBands, TrackBins, trackSelection } from "./track_bins.js";
import { describeTrack, isLeftOut, paintTrack, pickTrack, spanAt, trackRow } from "./track_row.js";
import { buildTracks, openTracks } from "./tracks.js";

/** @import { App } from "../app.js" */
/** @import { Track } from "./tracks.js" */

const ROW_HEIGHT = 26;
const SHORTEST_WINDOW_US = 200;

export class TimelineView {
    #axis = element("canvas");
    #toolbar = element("div", { class: "toolbar" });
    #needsNewBins = changeDetector();
    /** @type {TrackBins | undefined} */
    #bins;
    /** @type {Track | undefined} */
    #cursor;

    /** @param {App} app */
    constructor(app) {
        const { model } = app;
        this.app = app;
        this.tracks = buildTracks(model);
        this.rows = openTracks(this.tracks);
        this.moments = model.spans.filter(({ kind }) => kind === SPAN.mark || kind === SPAN.pause);
        this.brush = new Brush(app, () => this.period);
        this.functions = bottomUpGrid(app);
        this.list = new VirtualList(
            ROW_HEIGHT,
            (index) => this.#makeRow(this.rows[index]),
            (rows) => this.#paint(rows),
        );
        this.list.element.tabIndex = -1;

        const plot = element(
            "div",
            { class: "tracks", tabindex: 0, role: "tree", "aria-label": "Tracks" },
            element(
                "div",
                { class: "track axis" },
                element("div", { class: "track-label" }),
                this.#axis,
            ),
            this.list.element,
            this.brush.element,
        );
        plot.addEventListener("keydown", (event) => this.#onKey(event));
        plot.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
        this.#axis.addEventListener("pointerdown", (event) =>
            this.brush.drag(event, () => app.update({ time: null })),
        );
        this.element = element(
            "div",
            { class: "column timeline" },
            this.#toolbar,
            plot,
            this.functions.element,
        );
        this.list.reset(this.rows.length);
        onThemeChange(() => this.list.restyle());
    }

    get period() {
        return this.app.state.window ?? this.app.model.run;
    }

    /** The styles of the bands that the tracks have for this metric. */
    get #styles() {
        const { model } = this.app;
        const { metric } = trackSelection(this.app).filters;
        const bands = new Set();
        for (let id = 1; id < model.classes.wait.length; id++)
            if (metric.includes(model.label("metric", id))) bands.add(bandOf(model, id));
        return BAND_STYLES.filter((_, band) => bands.has(band));
    }

    show() {
        const { app } = this;
        const { time, window } = app.state;
        fillControls(
            this.#toolbar,
            button("Zoom to filter", () => app.update({ window: time }), { disabled: !time }),
            button("Reset zoom", () => app.update({ window: null }), { disabled: !window }),
            iconButton("plus", "Zoom in (+)", () => this.#zoom(0.5)),
            iconButton("minus", "Zoom out (-)", () => this.#zoom(2)),
            element("span", { class: "spacer" }),
            element("span", { class: "legend" }, ...legend(this.#styles)),
        );
        this.brush.show();
        this.list.restyle();
        this.functions.show("");
    }

    /** @param {Track} track */
    #makeRow(track) {
        const { app, brush } = this;
        const row = trackRow(app, track, () => this.#toggle(track));
        const canvas = /** @type {HTMLCanvasElement} */ (row.lastChild);
        canvas.addEventListener("pointerdown", (event) =>
            brush.drag(event, () => {
                const span = spanAt(track, brush.timeAt(event), 3 * brush.resolution);
                if (span && span.end > span.start)
                    app.update({ time: brush.rounded(span.start, span.end, 1) });
                else pickTrack(app, track, event.ctrlKey || event.metaKey);
            }),
        );
        canvas.addEventListener("pointermove", (event) => {
            if (brush.isDragging || !this.#bins) return;
            const lines = describeTrack(
                app,
                track,
                this.#bins,
                brush.timeAt(event),
                3 * brush.resolution,
            );
            if (lines.length) showTooltip(event, ...lines);
            else hideTooltip();
        });
        canvas.addEventListener("pointerleave", hideTooltip);
        return row;
    }

    /** @param {Map<number, HTMLElement>} rows */
    #paint(rows) {
        const { app, period } = this;
        if (!this.element.isConnected || this.element.inert) return;
        const scrollbar = this.list.element.offsetWidth - this.list.element.clientWidth;
        this.element.style.setProperty("--scrollbar", `${scrollbar}px`);
        const count = binCount(this.#axis.clientWidth);
        if (
            this.#needsNewBins(
                JSON.stringify([trackSelection(app), countedBands(app), period, count]),
            ) ||
            !this.#bins
        )
            this.#bins = new TrackBins(app, period, count);
        const bins = this.#bins;
        const tracks = [...rows.keys()].map((index) => this.rows[index]);
        if (bins.lacks(tracks)) {
            app.track(async () => {
                await bins.fetch(tracks);
                this.list.restyle();
            });
        }
        paintAxis(prepareCanvas(this.#axis), period);
        for (const [index, row] of rows) {
            const track = this.rows[index];
            row.classList.toggle("left-out", isLeftOut(app, track));
            row.classList.toggle("cursor", track === this.#cursor);
            row.ariaSelected = `${Boolean(track.facet && app.state.filters[track.facet]?.includes(track.title))}`;
            // Until its bins come, a track keeps what it showed.
            if (!track.facet || bins.of(track))
                paintTrack(
                    /** @type {HTMLCanvasElement} */ (row.lastChild),
                    track,
                    bins,
                    this.moments,
                );
        }
    }

    /** @param {Track} track */
    #toggle(track) {
        track.isOpen = !track.isOpen;
        this.rows = openTracks(this.tracks);
        this.list.reset(this.rows.length);
    }

    /**
     * @param {number} factor by which the time shown grows
     * @param {number} [fixed] the time that stays in its place
     * @param {number} [shift] a share of the time shown
     */
    #zoom(factor, fixed = this.#centre, shift = 0) {
        const { run } = this.app.model;
        const old = this.period;
        const oldLength = old.end - old.start;
        const length = Math.round(Math.max(oldLength * factor, SHORTEST_WINDOW_US));
        const wanted = fixed - ((fixed - old.start) * length) / oldLength + shift * length;
        const start = Math.round(Math.min(Math.max(wanted, run.start), run.end - length));
        const window = length < run.end - run.start ? { start, end: start + length } : null;
        this.app.update({ window }, { isMinor: true });
    }

    get #centre() {
        const { start, end } = this.app.state.time ?? this.period;
        return Math.min(Math.max((start + end) / 2, this.period.start), this.period.end);
    }

    /** @param {WheelEvent} event */
    #onWheel(event) {
        const sideways = event.deltaX || (event.shiftKey ? event.deltaY : 0);
        if (event.ctrlKey)
            this.#zoom(
                2 ** Math.max(Math.min(event.deltaY / 200, 1), -1),
                this.brush.timeAt(event),
            );
        else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
            this.#zoom(1, undefined, sideways / this.#axis.clientWidth);
        else return;
        event.preventDefault();
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const cursor = this.#cursor;
        const moved = moveByKey(event.key, cursor ? this.rows.indexOf(cursor) : -1, this.list);
        if (event.ctrlKey && event.key !== "Enter") return;
        if (moved !== undefined) {
            this.#cursor = this.rows[moved];
            this.list.reveal(moved);
        } else if (cursor && event.key === "Enter") pickTrack(this.app, cursor, event.ctrlKey);
        else if (cursor && event.key === " ") this.#toggle(cursor);
        else if (event.key === "+" || event.key === "=") this.#zoom(0.5);
        else if (event.key === "-") this.#zoom(2);
        else return this.brush.onKey(event);
        event.preventDefault();
    }
}
