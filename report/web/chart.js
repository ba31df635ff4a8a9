/** A chart of values over time, on a canvas that its owner sizes. Times are in seconds. */

import { element, hideTooltip, showTooltip, swatch } from "./dom.js";
import { colour, onThemeChange, prepareCanvas } from "./theme.js";
import { formatValue, roundUp } from "./units.js";

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} colour a token, such as "--series-1"
 * @property {string} unit the first unit gets the left axis, and the second the right
 * @property {number[]} times ascending
 * @property {number[]} values NaN leaves a gap
 *
 * @typedef {object} Scene
 * @property {Line[]} lines
 * @property {number} from
 * @property {number} to
 * @property {{from: number, to: number}[]} [bands] periods to shade
 * @property {{unit: string, value: number}[]} [limits] levels to draw as dashes
 *
 * @typedef {object} ChartOptions
 * @property {(time: number) => string} formatTime
 * @property {(from: number, to: number) => void} [onSelect] after dragging over a period
 */

const AXIS_WIDTH = 62;
const MARGIN = { top: 8, right: 6, bottom: 20 };
const TICK_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const TICK_SPACING = 80;
const LEAST_DRAG = 5;
const MOST_TOOLTIP_ROWS = 12;
/** An axis reaches at least this far, so that noise does not look like load. */
const LEAST_TOPS = new Map([
    ["%", 10],
    ["B/s", 10_000],
]);

/** @type {Set<Chart>} */
const charts = new Set();
onThemeChange(() => {
    for (const chart of charts) chart.draw();
});

/**
 * The index of the first time that is not before `time`.
 * @param {number[]} times
 * @param {number} time
 */
export function indexAt(times, time) {
    let [low, high] = [0, times.length];
    while (low < high) {
        const middle = (low + high) >> 1;
        if (times[middle] < time) low = middle + 1;
        else high = middle;
    }
    return low;
}

/**
 * The indices to draw, with one beyond each edge.
 * @param {Line} line
 * @param {Scene} scene
 */
function visibleIndices({ times }, { from, to }) {
    return [Math.max(indexAt(times, from) - 1, 0), Math.min(indexAt(times, to) + 1, times.length)];
}

/**
 * The top of each unit's axis.
 * @param {Scene} scene
 */
function axisTops(scene) {
    /** @type {Map<string, number>} */
    const tops = new Map();
    for (const line of scene.lines) {
        let top = tops.get(line.unit) ?? LEAST_TOPS.get(line.unit) ?? 2;
        const [first, end] = visibleIndices(line, scene);
        for (let i = first; i < end; i++) if (line.values[i] > top) top = line.values[i];
        tops.set(line.unit, top);
    }
    for (const [unit, top] of tops) tops.set(unit, roundUp(top));
    return tops;
}

export class Chart {
    canvas = element("canvas", { class: "chart", role: "img" });
    /** @type {Scene} */
    #scene = { lines: [], from: 0, to: 1 };
    #plot = { left: 0, right: 1, top: 0, bottom: 1 };
    /** @type {PointerEvent | undefined} */
    #pointer;
    /** @type {number | undefined} */
    #dragStart;
    #options;
    #resizes = new ResizeObserver(() => this.draw());

    /** @param {ChartOptions} options */
    constructor(options) {
        this.#options = options;
        this.canvas.addEventListener("pointerdown", (event) => this.#press(event));
        this.canvas.addEventListener("pointermove", (event) => this.#point(event));
        this.canvas.addEventListener("pointerup", (event) => this.#release(event));
        for (const name of ["pointerleave", "pointercancel"])
            this.canvas.addEventListener(name, () => this.#leave());
        this.#resizes.observe(this.canvas);
        charts.add(this);
    }

    destroy() {
        this.#resizes.disconnect();
        charts.delete(this);
    }

    /** @param {Scene} scene */
    show(scene) {
        this.#scene = scene;
        this.draw();
    }

    /** @param {number} time */
    #xOf(time) {
        const { left, right } = this.#plot;
        const { from, to } = this.#scene;
        return left + ((time - from) / (to - from)) * (right - left);
    }

    /** @param {number} share of the axis */
    #yOf(share) {
        return this.#plot.bottom - share * (this.#plot.bottom - this.#plot.top);
    }

    /** @param {MouseEvent} event */
    timeAt(event) {
        const { left, right } = this.#plot;
        const { from, to } = this.#scene;
        const x = event.clientX - this.canvas.getBoundingClientRect().left;
        return from + Math.min(Math.max((x - left) / (right - left), 0), 1) * (to - from);
    }

    /** @param {PointerEvent} event */
    #press(event) {
        if (event.button !== 0 || !this.#options.onSelect) return;
        this.canvas.setPointerCapture(event.pointerId);
        this.#dragStart = this.timeAt(event);
    }

    /** @param {PointerEvent} event */
    #point(event) {
        this.#pointer = event;
        this.draw();
    }

    /** @param {PointerEvent} event */
    #release(event) {
        const [start, end] = [this.#dragStart, this.timeAt(event)];
        this.#dragStart = undefined;
        if (start !== undefined && Math.abs(this.#xOf(end) - this.#xOf(start)) >= LEAST_DRAG)
            this.#options.onSelect?.(Math.min(start, end), Math.max(start, end));
    }

    #leave() {
        this.#pointer = this.#dragStart = undefined;
        hideTooltip();
        this.draw();
    }

    draw() {
        const { context, width, height } = prepareCanvas(this.canvas);
        const tops = axisTops(this.#scene);
        const right = width - (tops.size > 1 ? AXIS_WIDTH : MARGIN.right);
        this.#plot = { left: AXIS_WIDTH, right, top: MARGIN.top, bottom: height - MARGIN.bottom };
        if (right <= AXIS_WIDTH) return;
        this.#drawValueAxes(context, tops);
        this.#drawTimeAxis(context, width);

        context.beginPath();
        context.rect(AXIS_WIDTH, 0, right - AXIS_WIDTH, height);
        context.clip();
        if (this.#pointer && this.#dragStart !== undefined)
            this.#shade(context, this.#dragStart, this.timeAt(this.#pointer), "--accent");
        for (const { from, to } of this.#scene.bands ?? [])
            this.#shade(context, from, to, "--text-faint");
        for (const line of this.#scene.lines.toReversed())
            this.#drawLine(context, line, tops.get(line.unit) ?? 1);
        this.#drawLimits(context, tops);
        if (this.#pointer) this.#drawHover(context, this.#pointer, tops);
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Map<string, number>} tops
     */
    #drawValueAxes(context, tops) {
        const { left, right } = this.#plot;
        for (const share of [0, 0.5, 1]) {
            const y = Math.round(this.#yOf(share));
            context.fillStyle = colour(share ? "--line" : "--line-strong");
            context.fillRect(left, y, right - left, 1);
            context.fillStyle = colour("--text-faint");
            for (const [side, [unit, top]] of [...tops].slice(0, 2).entries()) {
                context.textAlign = side ? "left" : "right";
                context.fillText(formatValue(share * top, unit), side ? right + 6 : left - 6, y);
            }
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number} width
     */
    #drawTimeAxis(context, width) {
        const { from, to } = this.#scene;
        const { left, right, bottom } = this.#plot;
        const least = ((to - from) * TICK_SPACING) / (right - left);
        const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / 3600) * 3600;
        context.textAlign = "center";
        for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
            const x = Math.round(this.#xOf(tick * step));
            const label = this.#options.formatTime(tick * step);
            context.fillStyle = colour("--line-strong");
            context.fillRect(x, bottom, 1, 4);
            context.fillStyle = colour("--text-faint");
            if (x + context.measureText(label).width / 2 <= width)
                context.fillText(label, x, bottom + 13);
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {number} from
     * @param {number} to
     * @param {string} token
     */
    #shade(context, from, to, token) {
        const { top, bottom } = this.#plot;
        const [x, width] = [this.#xOf(from), this.#xOf(to) - this.#xOf(from)];
        context.fillStyle = colour(token);
        context.globalAlpha = 0.13;
        context.fillRect(x, top, width, bottom - top);
        context.globalAlpha = 1;
        context.fillRect(x, top - 3, width, 2);
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Line} line
     * @param {number} top
     */
    #drawLine(context, line, top) {
        const [stroke, area] = [new Path2D(), new Path2D()];
        const [first, end] = visibleIndices(line, this.#scene);
        const isKnown = (/** @type {number} */ i) => i >= first && i < end && line.values[i] >= 0;
        for (let i = first; i < end; i++) {
            if (!isKnown(i)) continue;
            const [x, y] = [this.#xOf(line.times[i]), this.#yOf(line.values[i] / top)];
            if (!isKnown(i - 1)) {
                // A little to the left, so that a lone value shows.
                stroke.moveTo(x - 1, y);
                area.moveTo(x, this.#plot.bottom);
            }
            stroke.lineTo(x, y);
            area.lineTo(x, y);
            if (!isKnown(i + 1)) area.lineTo(x, this.#plot.bottom);
        }
        context.fillStyle = context.strokeStyle = colour(line.colour);
        context.globalAlpha = 0.1;
        // Two fills over each other would make mud.
        if (line === this.#scene.lines[0]) context.fill(area);
        context.globalAlpha = 1;
        context.lineWidth = 1.5;
        context.lineJoin = context.lineCap = "round";
        context.stroke(stroke);
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Map<string, number>} tops
     */
    #drawLimits(context, tops) {
        context.fillStyle = colour("--danger");
        for (const { unit, value } of this.#scene.limits ?? []) {
            const y = Math.round(this.#yOf(value / (tops.get(unit) ?? Number.NaN)));
            for (let x = this.#plot.left; x < this.#plot.right; x += 8)
                context.fillRect(x, y, 4, 1);
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {PointerEvent} pointer
     * @param {Map<string, number>} tops
     */
    #drawHover(context, pointer, tops) {
        const wanted = this.timeAt(pointer);
        const time = this.#scene.lines
            .flatMap(({ times }) => {
                const index = indexAt(times, wanted);
                return times.slice(Math.max(index - 1, 0), index + 1);
            })
            .sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted))[0];
        const points = this.#scene.lines
            .map((line) => ({ line, index: indexAt(line.times, time) }))
            .filter(({ line, index }) => line.times[index] === time && line.values[index] >= 0)
            .map(({ line, index }) => ({ line, value: line.values[index] }))
            .sort((a, b) => b.value - a.value);
        if (!points.length) return hideTooltip();

        const x = this.#xOf(time);
        context.fillStyle = colour("--line-strong");
        context.fillRect(Math.round(x), this.#plot.top, 1, this.#plot.bottom - this.#plot.top);
        for (const { line, value } of points) {
            context.fillStyle = colour(line.colour);
            context.beginPath();
            context.arc(x, this.#yOf(value / (tops.get(line.unit) ?? 1)), 3, 0, 2 * Math.PI);
            context.fill();
        }
        const cells = points
            .slice(0, MOST_TOOLTIP_ROWS)
            .flatMap(({ line, value }) => [
                swatch(line.colour),
                element("span", { class: "ellipsis" }, line.label),
                element("b", { class: "number" }, formatValue(value, line.unit)),
            ]);
        const title = element("p", { class: "soft" }, this.#options.formatTime(time));
        showTooltip(pointer, title, element("div", { class: "chart-values" }, ...cells));
    }
}
