import { element } from "../../web/dom.js";
import { BAND_STYLES } from "../analysis/styles.js";
import { BAND_COUNT } from "../data/bins.js";
import { figures, formatTime, legend } from "./format.js";

/** @import { Scene } from "../analysis/scene.js" */
/** @import { Period } from "../data/model.js" */

/**
 * What a track holds at a time. Times are given as shares of the clock's: 100% is one thread.
 * @param {Scene} scene
 * @param {Float64Array} bins
 * @param {Period} period
 * @param {number} time
 */
export function describeBin(scene, bins, { start, end }, time) {
    const count = bins.length / BAND_COUNT;
    const binUs = (end - start) / count;
    const bin = Math.min(Math.floor((time - start) / binUs), count - 1);
    /** @type {[Node, string][]} */
    const rows = [];
    BAND_STYLES.forEach((style, band) => {
        const weight = bins[bin * BAND_COUNT + band];
        const text =
            scene.metric.unit === "s"
                ? `${Math.round(weight / binUs / 10)}%`
                : scene.format(weight);
        if (weight) rows.push([legend([style])[0], text]);
    });
    const step = 10 ** Math.max(Math.floor(Math.log10(binUs)), 0);
    return [
        element("strong", {}, formatTime(Math.round(time / step) * step)),
        rows.length > 0 && figures(rows),
    ];
}
