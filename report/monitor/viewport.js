/** The period that all graphs show. It follows the newest sample unless it is paused. */

const SPANS = [5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const DEFAULT_SAMPLES = 60;
const LEAST_SAMPLES = 3;

export class Viewport {
    /** @type {number | undefined} */
    #pausedEnd;
    #store;
    #leastSpan;
    #onChange;

    /**
     * @param {import("./store.js").Store} store
     * @param {number} interval in seconds
     * @param {() => void} onChange
     */
    constructor(store, interval, onChange) {
        this.#store = store;
        this.#onChange = onChange;
        this.#leastSpan = LEAST_SAMPLES * interval;
        this.span = SPANS.find((span) => span >= DEFAULT_SAMPLES * interval) ?? Math.max(...SPANS);
    }

    get isPaused() {
        return this.#pausedEnd !== undefined;
    }

    get to() {
        return this.#pausedEnd ?? this.#store.end;
    }

    get from() {
        return this.to - this.span;
    }

    /**
     * @param {number} span
     * @param {number | undefined} end undefined to follow
     */
    #set(span, end) {
        const { start: first, end: last } = this.#store;
        this.span = Math.max(span, this.#leastSpan);
        this.#pausedEnd = end && Math.min(Math.max(end, first + this.span / 2), last);
        this.#onChange();
    }

    /** A span that was dragged out grows to a round one when it goes live again. */
    togglePause() {
        if (!this.isPaused) this.#set(this.span, this.to);
        else this.#set(SPANS.find((span) => span >= this.span) ?? this.span, undefined);
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    select(from, to) {
        this.#set(to - from, to);
    }

    /** @param {"in" | "out"} direction */
    zoom(direction) {
        const span =
            direction === "in"
                ? SPANS.findLast((each) => each < this.span)
                : SPANS.find((each) => each > this.span);
        if (span) this.#set(span, this.#pausedEnd && this.#pausedEnd + (span - this.span) / 2);
    }

    /** @param {number} share of the span; negative for earlier */
    pan(share) {
        if (this.isPaused || share < 0) this.#set(this.span, this.to + share * this.span);
    }
}

/** @param {number} seconds */
export function formatSpan(seconds) {
    const [size, unit] = seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
    return `${Number((seconds / size).toFixed(1))} ${unit}`;
}

/**
 * The local time of day, with tenths if it has any.
 * @param {number} seconds
 */
export function formatClock(seconds) {
    const tenths = Math.round(seconds * 10);
    const clock = new Date(tenths * 100).toTimeString().slice(0, "00:00:00".length);
    return tenths % 10 ? `${clock}.${tenths % 10}` : clock;
}
