/**
 * The trees that views show: top-down, bottom-up, callers and callees. Each grows only as far as
 * it is looked at. A branch stands for all the nodes or rows that its path of keys leads to, in each
 * result apart, so the same code shows one result or compares two.
 */

import { CALLEES, CALLERS, LEAVES, upwardLevel } from "./levels.js";
import { SITE_STYLES, stylesOfSites } from "./styles.js";

/** @import { Level, Part } from "./levels.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Style } from "./styles.js" */

export class Branch {
    /** @type {Branch[] | undefined} */
    #children;
    /** @type {[Style, number][] | undefined} */
    #styles;

    /**
     * @param {Branch | null} parent
     * @param {Level[]} levels those of the whole tree; the last goes on for ever
     * @param {number | string} key a function or a label; -1 for a root that is neither
     * @param {(Part | undefined)[]} parts by result
     */
    constructor(parent, levels, key, parts) {
        this.parent = parent;
        this.levels = levels;
        this.key = key;
        this.parts = parts;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        /** Of a child, in all results together. */
        this.weight = 0;
    }

    /** The function, or -1. */
    get fn() {
        return typeof this.key === "number" ? this.key : -1;
    }

    /** The facet of its key. */
    get facet() {
        return this.#levelAt(this.depth - 1)?.facet ?? "function";
    }

    /** @param {number} depth */
    #levelAt(depth) {
        return this.levels[Math.min(depth, this.levels.length - 1)];
    }

    total(result = 0) {
        return this.parts[result]?.total ?? 0;
    }

    self(result = 0) {
        return this.parts[result]?.self ?? 0;
    }

    /** The heaviest in all results together first. */
    get children() {
        this.#children ??= this.#grow();
        return this.#children;
    }

    #grow() {
        const level = this.#levelAt(this.depth);
        if (!level) return [];
        /** @type {Map<number | string, Branch>} */
        const children = new Map();
        this.parts.forEach((whole, result) => {
            for (const [id, part] of whole ? level.split(whole) : []) {
                const key = level.facet === "function" ? id : part.profile.model.labels[id];
                const child = children.get(key) ?? new Branch(this, this.levels, key, []);
                child.parts[result] = part;
                child.weight += part.total;
                children.set(key, child);
            }
        });
        return [...children.values()].sort(
            (a, b) => b.weight - a.weight || (a.key < b.key ? -1 : 1),
        );
    }

    /** Much cheaper than making them. */
    get hasChildren() {
        const level = this.#levelAt(this.depth);
        if (!level) return false;
        return this.parts.some((part) => {
            if (level === CALLERS)
                return part?.nodes.some((node) => part.profile.tree.parent[node]);
            return part && part.total > (level === CALLEES ? part.self : 0);
        });
    }

    /** How its function ran here, the heaviest way first. */
    get styles() {
        if (!this.#styles) {
            const sums = new Float64Array(SITE_STYLES.length);
            const { profile, nodes, items, weights } = /** @type {Part} */ (
                this.parts.find(Boolean)
            );
            const styleOf = stylesOfSites(profile.model);
            for (let i = 0; i < nodes.length; i++) {
                const weight = items.length ? weights[items[i]] : profile.totalOf(nodes[i]);
                sums[styleOf[profile.tree.site[nodes[i]]]] += weight;
            }
            this.#styles = SITE_STYLES.map(
                (style, id) => /** @type {[Style, number]} */ ([style, sums[id]]),
            )
                .filter(([, sum]) => sum > 0)
                .sort((a, b) => b[1] - a[1]);
        }
        return this.#styles;
    }

    /** The keys that lead to it from the root. */
    get path() {
        const keys = [];
        for (let /** @type {Branch} */ branch = this; branch.parent; branch = branch.parent)
            keys.push(branch.key);
        return keys.reverse();
    }

    /**
     * Follows a path as far as it exists.
     * @param {(number | string)[]} path
     */
    follow(path) {
        /** @type {Branch} */
        let branch = this;
        for (const key of path) {
            const child = branch.children.find((candidate) => candidate.key === key);
            if (!child) break;
            branch = child;
        }
        return branch;
    }
}

/**
 * @param {Profile} profile
 * @param {number[]} nodes
 * @returns {Part}
 */
function partOfNodes(profile, nodes) {
    const weights = nodes.map((node) => profile.totalOf(node));
    const self = nodes.reduce((sum, node) => sum + profile.selfOf(node), 0);
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return { profile, nodes, items: [], weights, self, total };
}

/** @param {Profile[]} profiles */
export function topDown(profiles) {
    const parts = profiles.map((profile) => partOfNodes(profile, [0]));
    return new Branch(null, [CALLEES], -1, parts);
}

/**
 * Groups by the facets in turn, then by the leaf's function, and then by its callers.
 * @param {Profile[]} profiles
 * @param {string[]} [facets]
 */
export function bottomUp(profiles, facets = []) {
    const parts = profiles.map((profile) => {
        const { node: nodes, weight } = profile.rows;
        const items = new Int32Array(nodes.length);
        for (let row = 0; row < items.length; row++) items[row] = row;
        return { profile, nodes, items, weights: weight, self: 0, total: profile.total };
    });
    const levels = facets.length
        ? [...facets, "function"].map((facet) => upwardLevel(facet, false))
        : [LEAVES];
    return new Branch(null, [...levels, CALLERS], -1, parts);
}

/**
 * A recursive function counts where it is first entered, so either tree adds up to its total.
 * @param {Profile[]} profiles
 * @param {number} fn
 */
export function around(profiles, fn) {
    const parts = profiles.map((profile) => partOfNodes(profile, profile.outermost(fn)));
    const upward = parts.map((part) => ({ ...part, items: part.nodes.map((_, index) => index) }));
    return {
        callers: new Branch(null, [CALLERS], fn, upward),
        callees: new Branch(null, [CALLEES], fn, parts),
    };
}

/**
 * Every function that has any weight, as a branch without children.
 * @param {Profile[]} profiles
 */
export function allFunctions(profiles) {
    const root = new Branch(null, [], -1, []);
    return profiles[0].model.functions.flatMap((_, fn) => {
        if (!profiles.some(({ sums }) => sums.total[fn])) return [];
        const parts = profiles.map((profile) => {
            const { self, total } = profile.sums;
            return { profile, nodes: [], items: [], weights: [], self: self[fn], total: total[fn] };
        });
        return new Branch(root, [], fn, parts);
    });
}

/**
 * The branches from one down along its heaviest children.
 * @param {Branch} start
 * @param {number} [limit]
 */
export function heaviestChain(start, limit = Infinity) {
    const chain = [start];
    while (chain.length < limit && chain[chain.length - 1].children.length)
        chain.push(chain[chain.length - 1].children[0]);
    return chain;
}
