/** The one interface through which views get data. served.js and embedded.js implement it. */

/** @import { Model, Period } from "./model.js" */
/** @import { Packet } from "./packet.js" */
/** @import { Tree } from "./tree.js" */

/**
 * Which samples count, in terms that hold for any result.
 * @typedef {object} Selection
 * @property {Record<string, string[]>} filters by facet, the labels of which a sample needs one
 * @property {number} stack a function that must be in the stack, or -1
 * @property {Period | null} time
 * @property {boolean} idle whether idle waits count
 *
 * The selected samples, some perhaps summed.
 * @typedef {object} Rows
 * @property {Tree} tree
 * @property {Int32Array} class
 * @property {Int32Array} node
 * @property {Float64Array} weight
 * @property {number} samples
 *
 * Address, text, callee, inlined function, line, depth of loops and weight.
 * @typedef {[string, string, string | null, string | null, number, number, number]} Instruction
 *
 * @typedef {object} Assembly
 * @property {{title: string, weight: number, lines: Instruction[]}[]} bodies
 * @property {string | null} note
 * @property {boolean} [isUnfiltered] the weights are of all samples of the first metric
 *
 * @typedef {object} Source
 * @property {Model} model
 * @property {boolean} isServed
 * @property {(selection: Selection) => Promise<Rows>} rows
 * @property {(selection: Selection, period: Period, count: number, tracks: number[])
 *     => Promise<Float64Array>} bins as bins.c describes them
 * @property {(file: number) => Promise<{text: string | null, mayBeLeftOut?: boolean}>} text
 * @property {(selection: Selection, fn: number) => Promise<Assembly>} assembly
 */

/**
 * @param {Packet} packet
 * @returns {Omit<Rows, "tree" | "samples">}
 */
export function readRows(packet) {
    return {
        class: packet.ids("row.class"),
        node: packet.idSteps("row.node"),
        weight: packet.numbers("row.weight"),
    };
}
