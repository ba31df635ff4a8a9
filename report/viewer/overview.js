/** The whole run in one strip above every view. Dragging over it filters by time. */

import { element, hideTooltip, showTooltip } from "../web/dom.js";
import { onThemeChange, prepareCanvas } from "../web/theme.js";
import { SPAN } from "./data/model.js";
import { describeBin } from "./widgets/bin_tooltip.js";
import { Brush } from "./widgets/brush.js";
import { binCount, binTotals, paintAxis, paintBands, paintMoments } from "./widgets/time_plot.js";

/** @import { App } from "./app.js" */

const AXIS_HEIGHT = 19;

/** @param {App} app */
export function overviewStrip(app) {
    const { run, spans } = app.model;
    const moments = spans.filter(({ kind }) => kind === SPAN.mark || kind === SPAN.pause);
    const canvas = element("canvas");
    const brush = new Brush(app, () => run);
    /** @type {Float64Array} */
    let bins = new Float64Array();
    let wanted = "";

    function paint() {
        const surface = prepareCanvas(canvas);
        paintAxis(surface, run);
        paintBands(surface, bins, Math.max(...binTotals(bins)), AXIS_HEIGHT);
        paintMoments(surface, run, moments);
    }

    function show() {
        brush.show();
        const selection = { ...app.selection, time: null };
        const count = binCount(canvas.clientWidth);
        const key = JSON.stringify([selection, count]);
        if (key === wanted) return;
        wanted = key;
        app.track(async () => {
            const answer = await app.source.bins(selection, run, count, [0]);
            if (key !== wanted) return;
            bins = answer;
            paint();
        });
    }

    const strip = element(
        "div",
        {
            class: "overview",
            tabindex: 0,
            role: "application",
            "aria-label": "The run over time. Drag, or press the arrow keys, to filter by time.",
            onpointerdown: (/** @type {PointerEvent} */ event) =>
                brush.drag(event, () => app.update({ time: null })),
            onpointermove(/** @type {PointerEvent} */ event) {
                if (brush.isDragging || !bins.length) return;
                strip.style.cursor = brush.anchorAt(event) === undefined ? "" : "ew-resize";
                const hint = element("div", { class: "soft" }, "Drag to filter by time");
                showTooltip(
                    event,
                    ...describeBin(app.scene, bins, run, brush.timeAt(event)),
                    !app.state.time && hint,
                );
            },
            onpointerleave: hideTooltip,
            onkeydown: (/** @type {KeyboardEvent} */ event) => brush.onKey(event),
        },
        canvas,
        brush.element,
    );
    new ResizeObserver(() => app.scene && show()).observe(canvas);
    onThemeChange(paint);
    return { element: strip, show };
}
