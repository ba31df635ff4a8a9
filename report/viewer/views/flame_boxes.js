/** Lays out and paints the boxes of a flame graph. The root is at the top. */

import { colour, prepareCanvas } from "../../web/theme.js";
import { NO_CODE } from "../analysis/styles.js";
import { KIND, packageLength } from "../data/functions.js";

/** @import { Branch } from "../analysis/branch.js" */
/** @import { Scene } from "../analysis/scene.js" */

/**
 * @typedef {object} Box
 * @property {Branch | null} branch null for children that are each too narrow to be drawn
 * @property {number} x
 * @property {number} width
 */

export const ROW_HEIGHT = 19;
const NARROWEST = 1;
const NARROWEST_WITH_TEXT = 28;
const PADDING = 4;

/**
 * In a comparison a box is as wide as both results together, so that what has gone shows too.
 * @param {Scene} scene
 * @param {Branch} branch
 */
function breadth(scene, branch) {
    return branch.total() + branch.total(1) * scene.scale;
}

/**
 * @param {Scene} scene
 * @param {Branch} widest which fills the width, as do the branches above it
 * @param {number} width
 * @param {number} rowCount the most that are wanted
 * @returns {Box[][]} by depth, from left to right
 */
export function layOutBoxes(scene, widest, width, rowCount) {
    /** @type {Box[][]} */
    const rows = [];
    for (let /** @type {Branch | null} */ branch = widest; branch; branch = branch.parent)
        rows.push([{ branch, x: 0, width }]);
    rows.reverse();

    const scale = width / breadth(scene, widest);
    for (let above = rows[widest.depth]; above.length && rows.length < rowCount; ) {
        /** @type {Box[]} */
        const row = [];
        for (let { branch: parent, x } of above) {
            let rest = 0;
            for (const branch of parent?.children ?? []) {
                const width = breadth(scene, branch) * scale;
                if (width >= NARROWEST) row.push({ branch, x, width });
                if (width >= NARROWEST) x += width;
                else rest += width;
            }
            if (rest >= NARROWEST) row.push({ branch: null, x, width: rest });
        }
        if (row.length) rows.push(row);
        above = row;
    }
    return rows;
}

/**
 * The longest of a function's names that fits, or else the start of the shortest.
 * @param {CanvasRenderingContext2D} context
 * @param {string[]} names
 * @param {number} room
 */
function fit(context, names, room) {
    let width = 0;
    for (const name of names) {
        width = context.measureText(name).width;
        if (width <= room) return name;
    }
    const shortest = names[names.length - 1];
    const count = Math.floor((shortest.length * (room - 9)) / width);
    return count > 1 ? `${shortest.slice(0, count)}…` : "";
}

/**
 * @param {Scene} scene
 * @param {Branch} branch
 */
function namesOf(scene, { fn }) {
    if (fn < 0) return ["Total"];
    const { name, kind } = scene.functions[fn];
    const inClass = name.slice(packageLength(scene.functions[fn]));
    const scope = kind === KIND.java ? /^.*\./ : /^[\w:]*::/;
    return [name, inClass, inClass.replace(scope, "")];
}

/**
 * A box's colour, and how strongly it covers the neutral one.
 * @param {Scene} scene
 * @param {Branch} branch
 * @returns {[token: string, strength: number]}
 */
function tint(scene, branch) {
    if (!scene.baseline) return [branch.fn < 0 ? NO_CODE.token : branch.styles[0][0].token, 1];
    const { difference, isSignificant } = scene.compare(branch.total(), branch.total(1));
    const change = Math.abs(difference) / Math.max(branch.total(), branch.total(1) * scene.scale);
    return [
        difference > 0 ? "--flame-more" : "--flame-less",
        isSignificant ? 0.2 + 0.8 * change : 0,
    ];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 * @param {Box[][]} rows
 * @param {{top: number, widest: Branch, cursor?: Branch, matches: Uint8Array | null}} view
 */
export function paintBoxes(canvas, scene, rows, { top, widest, cursor, matches }) {
    const { context, height } = prepareCanvas(canvas);
    const end = Math.min(Math.ceil((top + height) / ROW_HEIGHT), rows.length);
    for (let depth = Math.floor(top / ROW_HEIGHT); depth < end; depth++) {
        const y = depth * ROW_HEIGHT - top;
        for (const { branch, x, width } of rows[depth]) {
            const drawn = width - Math.min(1, width / 4);
            const isMatch = Boolean(branch && matches?.[branch.fn]);
            const isFaded = !isMatch && (matches !== null || depth < widest.depth);
            const [token, strength] = branch ? tint(scene, branch) : [NO_CODE.token, 0];
            context.beginPath();
            context.roundRect(x, y, drawn, ROW_HEIGHT - 1, width > 6 ? 2 : 0);
            for (const [layer, alpha] of /** @type {[string, number][]} */ ([
                [NO_CODE.token, strength < 1 ? 1 : 0],
                [isMatch ? "--flame-match" : token, isMatch ? 1 : strength],
            ])) {
                context.globalAlpha = alpha * (isFaded ? 0.4 : 1);
                context.fillStyle = colour(layer);
                if (alpha) context.fill();
            }
            context.globalAlpha = isFaded ? 0.7 : 1;
            context.fillStyle = colour(isMatch ? "--on-flame-match" : "--on-flame");
            if (branch && width >= NARROWEST_WITH_TEXT) {
                const room = drawn - 2 * PADDING;
                context.fillText(
                    fit(context, namesOf(scene, branch), room),
                    x + PADDING,
                    y + ROW_HEIGHT / 2,
                    room,
                );
            }
            if (branch === cursor) {
                context.globalAlpha = 1;
                context.strokeStyle = colour("--text");
                context.lineWidth = 1.5;
                context.strokeRect(x + 0.75, y + 0.75, Math.max(drawn - 1.5, 0), ROW_HEIGHT - 2.5);
            }
        }
    }
}
