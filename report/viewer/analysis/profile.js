/** The selected samples of one result, summed by node, site and function. */

import { KIND } from "../data/functions.js";
import { SITE_STYLES, stylesOfSites } from "./styles.js";
import { Tally } from "./tally.js";

/** @import { Model } from "../data/model.js" */
/** @import { Rows } from "../data/source.js" */
/** @import { Style } from "./styles.js" */

export class Profile {
    /** @type {{self: Float64Array, total: Float64Array, siteTotal: Float64Array} | undefined} */
    #sums;
    /** @type {Float64Array | undefined} */
    #blame;

    /**
     * @param {Model} model
     * @param {Rows} rows
     */
    constructor(model, rows) {
        this.model = model;
        this.rows = rows;
        this.tree = rows.tree;
        const { node: nodes, weight } = rows;
        const { site, rank } = rows.tree;
        const before = new Float64Array(rank[site.length] + 1);
        const siteSelf = new Float64Array(model.sites.fn.length);
        for (let row = 0; row < nodes.length; row++) {
            before[rank[nodes[row] + 1]] += weight[row];
            siteSelf[site[nodes[row]]] += weight[row];
        }
        for (let i = 1; i < before.length; i++) before[i] += before[i - 1];
        /** By rank, the weight of all nodes before, which makes any subtree's a difference. */
        this.before = before;
        this.siteSelf = siteSelf;
        this.total = before[before.length - 1];
    }

    /** @param {number} node */
    selfOf(node) {
        const { rank } = this.tree;
        return this.before[rank[node + 1]] - this.before[rank[node]];
    }

    /** @param {number} node */
    totalOf(node) {
        const { rank, end } = this.tree;
        return this.before[rank[end[node]]] - this.before[rank[node]];
    }

    /** By function. A total counts recursion once. */
    get sums() {
        this.#sums ??= this.#sumFunctions();
        return this.#sums;
    }

    #sumFunctions() {
        const { fn, site, end, rank } = this.tree;
        const { before, siteSelf, model } = this;
        const self = new Float64Array(model.functions.length);
        const total = new Float64Array(self.length);
        const siteTotal = new Float64Array(siteSelf.length);
        const coveredUntil = new Int32Array(self.length);
        for (let node = 1; node < fn.length; ) {
            const weight = before[rank[end[node]]] - before[rank[node]];
            if (weight && node >= coveredUntil[fn[node]]) {
                coveredUntil[fn[node]] = end[node];
                total[fn[node]] += weight;
                siteTotal[site[node]] += weight;
            }
            node = weight ? node + 1 : end[node];
        }
        for (let id = 0; id < siteSelf.length; id++) self[model.sites.fn[id]] += siteSelf[id];
        return { self, total, siteTotal };
    }

    /** By function: the weight of the stacks in which it is the innermost of the application. */
    get blame() {
        if (this.#blame) return this.#blame;
        const { fn, parent } = this.tree;
        const { functions } = this.model;
        const blame = new Float64Array(functions.length);
        this.rows.node.forEach((leaf, row) => {
            let node = leaf;
            while (node && !functions[fn[node]].isUser) node = parent[node];
            if (node) blame[fn[node]] += this.rows.weight[row];
        });
        this.#blame = blame;
        return blame;
    }

    /**
     * The nodes with weight of some functions, but for those below another of them.
     * @param {Uint8Array | number} wanted one function, or a flag for each
     */
    outermost(wanted) {
        const { fn, end } = this.tree;
        const flags = typeof wanted === "number" ? new Uint8Array(this.sums.self.length) : wanted;
        if (typeof wanted === "number") flags[wanted] = 1;
        const nodes = [];
        for (let node = 1; node < fn.length; ) {
            const hasWeight = this.totalOf(node) > 0;
            if (hasWeight && flags[fn[node]]) nodes.push(node);
            node = hasWeight && !flags[fn[node]] ? node + 1 : end[node];
        }
        return nodes;
    }

    /**
     * Splits a function's total by something of its sites.
     * @template Key
     * @param {number} fn
     * @param {(site: number) => Key} keyOf
     */
    #split(fn, keyOf, weights = this.sums.siteTotal) {
        /** @type {Tally<Key>} */
        const tally = new Tally();
        for (const site of this.model.sitesOf(fn)) tally.add(keyOf(site), weights[site]);
        return tally.ranked();
    }

    /**
     * A Java method's is the one that holds most of its own weight, if it has any.
     * @param {number} fn
     */
    moduleOf(fn) {
        const { model } = this;
        if (model.functions[fn].kind !== KIND.java) return model.functions[fn].module;
        const weights = this.sums.self[fn] ? this.siteSelf : this.sums.siteTotal;
        return this.#split(fn, (site) => model.label("module", site), weights)[0]?.[0] ?? "";
    }

    /**
     * @param {number} fn
     * @returns {[Style, number][]}
     */
    stylesOf(fn) {
        return this.#split(fn, (site) => SITE_STYLES[stylesOfSites(this.model)[site]]);
    }

    /**
     * The files that hold a function's lines, the heaviest first.
     * @param {number} fn
     */
    filesOf(fn) {
        return this.#split(fn, (site) => this.model.sites.file[site]).map(([file]) => file);
    }

    /**
     * By line of a file; 0 is for weight without a line.
     * @param {number} fn
     * @param {number} file
     */
    linesOf(fn, file) {
        const { sites } = this.model;
        const { tree } = this;
        /** @type {Map<number, {self: number, total: number, coveredUntil: number}>} */
        const lines = new Map();
        for (let node = tree.fn.indexOf(fn, 1); node > 0; node = tree.fn.indexOf(fn, node + 1)) {
            const site = tree.site[node];
            if (sites.file[site] !== file || !this.totalOf(node)) continue;
            const line = lines.get(sites.line[site]) ?? { self: 0, total: 0, coveredUntil: 0 };
            lines.set(sites.line[site], line);
            line.self += this.selfOf(node);
            if (node < line.coveredUntil) continue;
            line.total += this.totalOf(node);
            line.coveredUntil = tree.end[node];
        }
        return lines;
    }

    /**
     * The weight of each label of a facet.
     * @param {string} facet
     */
    byLabel(facet) {
        const { rows, model } = this;
        const { isOfSites, labelOf } = model.facets[facet];
        const weights = isOfSites ? this.siteSelf : new Float64Array(labelOf.length);
        for (let row = 0; !isOfSites && row < rows.class.length; row++)
            weights[rows.class[row]] += rows.weight[row];
        /** @type {Tally<string>} */
        const tally = new Tally();
        for (let id = 0; id < labelOf.length; id++)
            tally.add(model.labels[labelOf[id]], weights[id]);
        return tally;
    }
}
