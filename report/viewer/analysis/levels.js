/** The ways in which a branch splits into its children. */

/** @import { Profile } from "./profile.js" */

/**
 * @typedef {object} Part a branch's members in one result
 * @property {Profile} profile
 * @property {number[] | Int32Array} nodes
 * @property {number[] | Int32Array} items towards the callers: for each node, its index in `weights`
 * @property {ArrayLike<number>} weights
 * @property {number} self
 * @property {number} total
 *
 * @typedef {object} Level how a branch's children come about
 * @property {string} facet "function", or the facet whose labels are their keys
 * @property {(part: Part) => Map<number, Part>} split by function, or by the id of a label
 */

/**
 * @param {Map<number, Part & {nodes: number[], items: number[]}>} parts
 * @param {number} key
 * @param {Part} whole
 */
function partFor(parts, key, { profile, weights }) {
    let part = parts.get(key);
    if (!part) {
        part = { profile, nodes: [], items: [], weights, self: 0, total: 0 };
        parts.set(key, part);
    }
    return part;
}

/** @type {Level} */
export const CALLEES = {
    facet: "function",
    split(whole) {
        const { profile } = whole;
        const { end, fn } = profile.tree;
        const parts = new Map();
        for (const parent of whole.nodes) {
            for (let node = parent + 1; node < end[parent]; node = end[node]) {
                const total = profile.totalOf(node);
                if (!total) continue;
                const part = partFor(parts, fn[node], whole);
                part.nodes.push(node);
                part.total += total;
                part.self += profile.selfOf(node);
            }
        }
        return parts;
    },
};

/**
 * @param {string} facet
 * @param {boolean} climbs whether the members move on to their callers
 * @returns {Level}
 */
export function upwardLevel(facet, climbs) {
    return {
        facet,
        split(whole) {
            const { tree, rows, model } = whole.profile;
            const labels = model.facets[facet];
            const parts = new Map();
            /** @type {ReturnType<typeof partFor> | undefined} */
            let part;
            for (let i = 0, previous = -1; i < whole.nodes.length; i++) {
                const node = climbs ? tree.parent[whole.nodes[i]] : whole.nodes[i];
                const item = whole.items[i];
                if (!node || !whole.weights[item]) continue;
                const key = labels
                    ? labels.labelOf[labels.isOfSites ? tree.site[node] : rows.class[item]]
                    : tree.fn[node];
                if (!part || key !== previous) part = partFor(parts, key, whole);
                previous = key;
                part.nodes.push(node);
                part.items.push(item);
                part.total += whole.weights[item];
                if (!climbs) part.self = part.total;
            }
            return parts;
        },
    };
}

/**
 * All rows by their leaf's function. A counting sort spares thousands of growing lists.
 * @type {Level}
 */
export const LEAVES = {
    facet: "function",
    split({ profile, nodes: leaves, weights }) {
        const keys = new Int32Array(leaves.length);
        const next = new Int32Array(profile.model.functions.length + 1);
        const sums = new Float64Array(next.length);
        for (let row = 0; row < keys.length; row++) {
            if (!weights[row]) continue;
            keys[row] = profile.tree.fn[leaves[row]];
            next[keys[row] + 1]++;
            sums[keys[row]] += weights[row];
        }
        const [allNodes, allItems] = [new Int32Array(keys.length), new Int32Array(keys.length)];
        const parts = new Map();
        for (let fn = 0; fn + 1 < next.length; fn++) {
            next[fn + 1] += next[fn];
            if (!sums[fn]) continue;
            const nodes = allNodes.subarray(next[fn], next[fn + 1]);
            const items = allItems.subarray(next[fn], next[fn + 1]);
            parts.set(fn, { profile, nodes, items, weights, self: sums[fn], total: sums[fn] });
        }
        for (let row = 0; row < keys.length; row++) {
            if (!weights[row]) continue;
            allNodes[next[keys[row]]] = leaves[row];
            allItems[next[keys[row]]++] = row;
        }
        return parts;
    },
};

export const CALLERS = upwardLevel("function", true);
