/** Shows the time filter over a plot, and sets it when the user drags or uses the arrow keys. */

import { element, hideTooltip } from "../../web/dom.js";
import { formatDuration } from "./format.js";

/** @import { App } from "../app.js" */
/** @import { Period } from "../data/model.js" */

const LEAST_DRAG = 4;
const EDGE_REACH = 5;

export class Brush {
    #label = element("span");
    #band = element("div", { class: "brush-band" }, this.#label);
    element = element("div", { class: "brush" }, this.#band);
    isDragging = false;

    /**
     * @param {App} app
     * @param {() => Period} shown the time that the plot shows
     */
    constructor(app, shown) {
        this.app = app;
        this.shown = shown;
    }

    /** @param {Period | null} [time] */
    show(time = this.app.state.time) {
        const { start, end } = this.shown();
        this.#band.hidden = !time;
        if (!time) return;
        const [left, right] = [time.start, time.end].map((edge) =>
            Math.min(Math.max((100 * (edge - start)) / (end - start), -1), 101),
        );
        this.#band.style.left = `${left}%`;
        this.#band.style.width = `${right - left}%`;
        this.#label.textContent = `↔ ${formatDuration(time.end - time.start)}`;
    }

    /** @param {{clientX: number}} pointer */
    timeAt({ clientX }) {
        const { left, width } = this.element.getBoundingClientRect();
        const { start, end } = this.shown();
        return start + Math.min(Math.max((clientX - left) / width, 0), 1) * (end - start);
    }

    /** The time that one pixel stands for. */
    get resolution() {
        const { start, end } = this.shown();
        return (end - start) / (this.element.clientWidth || 1);
    }

    /**
     * Rounds outwards, to a step no finer than the pixels or the data.
     * @param {number} a
     * @param {number} b
     * @param {number} [resolution]
     * @returns {Period}
     */
    rounded(a, b, resolution = this.resolution) {
        const step = Math.max(10 ** Math.floor(Math.log10(resolution)), this.app.model.stepUs);
        const start = Math.max(Math.floor(Math.min(a, b) / step), 0) * step;
        return { start, end: Math.max(Math.ceil(Math.max(a, b) / step) * step, start + step) };
    }

    /**
     * The other end of the filter, if the pointer is on one.
     * @param {{clientX: number}} pointer
     */
    anchorAt(pointer) {
        const { time } = this.app.state;
        const isNear = (/** @type {number} */ edge) =>
            Math.abs(this.timeAt(pointer) - edge) <= EDGE_REACH * this.resolution;
        if (!time) return undefined;
        return isNear(time.end) ? time.start : isNear(time.start) ? time.end : undefined;
    }

    /**
     * @param {PointerEvent} down
     * @param {() => void} onClick called in its place if the pointer does not move
     */
    drag(down, onClick) {
        if (down.button !== 0) return;
        const anchor = this.anchorAt(down) ?? this.timeAt(down);
        const listening = new AbortController();
        const { signal } = listening;
        /** @param {PointerEvent} event */
        const move = (event) => {
            this.isDragging ||= Math.abs(event.clientX - down.clientX) >= LEAST_DRAG;
            if (!this.isDragging) return;
            hideTooltip();
            this.show(this.rounded(anchor, this.timeAt(event)));
        };
        /** @param {PointerEvent} event */
        const finish = (event) => {
            listening.abort();
            if (event.type === "pointercancel") this.show();
            else if (this.isDragging)
                this.app.update({ time: this.rounded(anchor, this.timeAt(event)) });
            else onClick();
            this.isDragging = false;
        };
        addEventListener("pointermove", move, { signal });
        addEventListener("pointerup", finish, { signal });
        addEventListener("pointercancel", finish, { signal });
    }

    /**
     * Left and right move the filter, and with Shift its end. The first press starts one.
     * @param {KeyboardEvent} event
     */
    onKey(event) {
        const direction = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
        if (!direction || event.altKey) return;
        event.preventDefault();
        const shown = this.shown();
        const unit = this.rounded(0, (shown.end - shown.start) / 40).end;
        const { start, end } = this.app.state.time ?? {
            start: shown.start,
            end: shown.start + 4 * unit,
        };
        const wanted = this.app.state.time ? direction * unit : 0;
        const step = event.shiftKey
            ? Math.max(wanted, start + unit - end)
            : Math.max(
                  Math.min(wanted, Math.max(shown.end - end, 0)),
                  Math.min(shown.start - start, 0),
              );
        this.app.update(
            { time: this.rounded(start + (event.shiftKey ? 0 : step), end + step) },
            { isMinor: true },
        );
    }
}
