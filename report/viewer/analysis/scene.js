/** What the views show of one selection: its profile in each result, and how to put weights. */

import { formatDifference, formatShare, formatWeight } from "../widgets/format.js";
import { around } from "./branch.js";

/** @import { Metric } from "../data/model.js" */
/** @import { Profile } from "./profile.js" */

/** A difference of fewer standard errors may well be chance. */
const SIGNIFICANT = 2;

export class Scene {
    /** @type {ReturnType<typeof around> | undefined} */
    #around;
    /** @type {{search: string, flags: Uint8Array} | undefined} */
    #matches;

    /**
     * @param {Profile[]} profiles
     * @param {Metric} metric
     * @param {boolean} byShares
     */
    constructor(profiles, metric, byShares) {
        this.profiles = profiles;
        this.profile = profiles[0];
        /** @type {Profile | undefined} */
        this.baseline = profiles[1];
        this.functions = this.profile.model.functions;
        this.metric = metric;
        this.byShares = byShares;
        /** What the baseline's weights are multiplied by. */
        this.scale = byShares && profiles[1]?.total ? this.profile.total / profiles[1].total : 1;
        this.isEmpty = profiles.every((profile) => !profile.total);
    }

    /** @param {number} weight */
    format(weight) {
        return formatWeight(weight, this.metric.unit);
    }

    /** @param {number} weight */
    share(weight, result = 0) {
        return formatShare(weight, this.profiles[result].total);
    }

    /**
     * @param {number} weight
     * @param {number} baseWeight
     */
    compare(weight, baseWeight) {
        const difference = weight - baseWeight * this.scale;
        const [each, baseEach] = this.profiles.map(
            ({ total, rows }) => total / (rows.samples || 1),
        );
        const variance = weight * each + baseWeight * baseEach * this.scale ** 2;
        const size = Math.abs(difference);
        return {
            difference,
            isSignificant: size > SIGNIFICANT * Math.sqrt(variance),
            text: formatDifference(
                difference,
                this.byShares ? this.share(size) : this.format(size),
            ),
        };
    }

    /**
     * The trees of a function's callers and callees.
     * @param {number} fn
     */
    around(fn) {
        if (this.#around?.callers.fn !== fn) this.#around = around(this.profiles, fn);
        return this.#around;
    }

    /**
     * For each function, whether its full name contains the text in any case.
     * @param {string} search
     */
    matches(search) {
        if (this.#matches?.search !== search) {
            const flags = Uint8Array.from(this.functions, (fn) => +contains(fn.fullName, search));
            this.#matches = { search, flags };
        }
        return this.#matches.flags;
    }

    /**
     * The function to look at first, or -1. Waits, allocations and I/O end in the same few library
     * functions whatever their cause, so for them it is the application's that calls those.
     */
    get hottest() {
        const blamed = this.metric.countsSamples ? -1 : heaviest(this.profile.blame);
        return blamed >= 0 ? blamed : heaviest(this.profile.sums.self);
    }
}

/** @param {Float64Array} weights */
function heaviest(weights) {
    return weights.reduce((best, weight, fn) => (weight > (weights[best] ?? 0) ? fn : best), -1);
}

/**
 * @param {string} text
 * @param {string} search
 */
export function contains(text, search) {
    return text.toLowerCase().includes(search.toLowerCase());
}
