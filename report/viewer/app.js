/** Holds the state, fetches the samples that it selects, and tells the views when to draw. */

import { Profile } from "./analysis/profile.js";
import { Scene } from "./analysis/scene.js";
import { formatState, parseState } from "./state.js";

/** @import { Selection, Source } from "./data/source.js" */
/** @import { State } from "./state.js" */

export class App {
    /** @type {(() => void)[]} */
    #listeners = [];
    #pending = 0;
    #requested = "";
    /** @type {Promise<Profile[]> | undefined} */
    #profiles;

    /** @param {Source[]} sources the result, and perhaps the one to compare it with */
    constructor(sources) {
        this.sources = sources;
        this.source = sources[0];
        this.model = sources[0].model;
        this.isComparison = sources.length > 1;
        this.state = parseState(location.hash, this.model);
        /** Listeners are called only once there is one. */
        this.scene = /** @type {Scene} */ (/** @type {unknown} */ (null));
        /** @type {(message: string) => void} */
        this.onFailure = () => {};
        addEventListener("hashchange", () => {
            this.state = parseState(location.hash, this.model);
            this.refresh();
        });
    }

    /** @param {() => void} listener */
    onChange(listener) {
        this.#listeners.push(listener);
    }

    /**
     * @param {Partial<State>} changes
     * @param {{isMinor?: boolean}} [options] a minor change is no step in the browser's history
     */
    update(changes, { isMinor = false } = {}) {
        const previous = this.link({});
        const fragment = this.link(changes);
        if (fragment === previous) return;
        this.state = { ...this.state, ...changes };
        try {
            history[isMinor ? "replaceState" : "pushState"](null, "", fragment);
        } catch {
            // Browsers refuse changes that come too fast. The next one brings the URL up to date.
        }
        this.refresh();
    }

    /**
     * The fragment of the URL after some changes.
     * @param {Partial<State>} changes
     */
    link(changes) {
        return formatState({ ...this.state, ...changes }, this.model);
    }

    /**
     * The change that sets the filter of a facet, or with no labels removes it.
     * @param {string} facet
     * @param {string[]} labels
     */
    filtered(facet, labels) {
        const { [facet]: _, ...filters } = this.state.filters;
        return { filters: labels.length ? { ...filters, [facet]: labels } : filters };
    }

    get filterCount() {
        const { time, stack, filters } = this.state;
        return Number(time !== null) + Number(stack >= 0) + Object.keys(filters).length;
    }

    get isFiltered() {
        return this.filterCount > 0;
    }

    get metric() {
        const { metrics } = this.model;
        return metrics.find(({ name }) => name === this.state.metric) ?? metrics[0];
    }

    /** @returns {Selection} */
    get selection() {
        const { time, stack, filters, idle } = this.state;
        return {
            time,
            stack,
            filters: { ...filters, metric: this.metric.includes },
            idle: idle || "wait-kind" in filters,
        };
    }

    /**
     * Marks the page as busy during some work, and shows its failure.
     * @param {() => Promise<void>} work
     */
    async track(work) {
        this.#pending++;
        document.body.ariaBusy = "true";
        try {
            await work();
        } catch (failure) {
            this.onFailure(failure instanceof Error ? failure.message : String(failure));
        } finally {
            if (--this.#pending === 0) document.body.ariaBusy = "false";
        }
    }

    refresh() {
        this.track(async () => {
            const { state, selection } = this;
            const key = JSON.stringify(selection);
            if (!this.#profiles || key !== this.#requested) {
                this.#requested = key;
                this.#profiles = Promise.all(
                    this.sources.map(
                        async ({ model, rows }) => new Profile(model, await rows(selection)),
                    ),
                );
                this.#profiles.catch(() => {
                    this.#requested = "";
                });
            }
            const profiles = await this.#profiles;
            if (state !== this.state) return;
            if (this.scene?.profiles !== profiles || this.scene.byShares !== state.shares)
                this.scene = new Scene(profiles, this.metric, state.shares);
            this.onFailure("");
            for (const listener of this.#listeners) listener();
        });
    }
}
