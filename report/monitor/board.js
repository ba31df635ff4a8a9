/** The graphs, and the two ways to put a metric on one: by dragging, or from a menu. */

import { element, fill, icon } from "../web/dom.js";
import { entryTitle, Graph, graphTitle } from "./graph.js";

/** @import { Entry, GraphPlan } from "./layout.js" */

const LEAST_DRAG = 4;
const GAP = 6;

export class Board {
    /** @type {Graph[]} */
    graphs = [];
    element = element("div", { class: "board" });
    #menu = element("div", { class: "menu", role: "menu", popover: "auto" });
    #newGraph = element(
        "p",
        { class: "new-graph" },
        "Drag a metric here for a new graph, or onto a graph to overlay it",
    );
    #parts;

    /** @param {ConstructorParameters<typeof Graph>[1]} parts */
    constructor(parts) {
        this.#parts = parts;
        this.#menu.addEventListener("keydown", (event) => this.#moveInMenu(event));
        document.body.append(this.#menu);
    }

    /** After the layout has changed. */
    rebuild() {
        const old = new Map(this.graphs.map((graph) => [graph.plan, graph]));
        this.graphs = this.#parts.layout.graphs.map(
            (plan) => old.get(plan) ?? new Graph(plan, this.#parts),
        );
        for (const graph of old.values()) if (!this.graphs.includes(graph)) graph.destroy();
        for (const graph of this.graphs) graph.rebuild();
        fill(this.element, ...this.graphs.map((graph) => graph.element), this.#newGraph);
    }

    /**
     * @param {Entry} entry
     * @param {GraphPlan} [plan]
     */
    #add(entry, plan) {
        this.#parts.layout.add(entry, plan);
        const graph = this.graphs.find((each) => each.plan === plan) ?? this.graphs.at(-1);
        graph?.element.scrollIntoView({ block: "nearest" });
    }

    /**
     * Lets `handle` be dragged or pressed. A finger scrolls the list instead of dragging.
     * @param {HTMLElement} handle
     * @param {Entry} entry
     */
    offer(handle, entry) {
        const ghost = element(
            "span",
            { class: "chip ghost" },
            entryTitle(this.#parts.store, entry),
        );
        /** @type {PointerEvent | undefined} */
        let press;
        let wasDragged = false;
        handle.addEventListener("pointerdown", (event) => {
            if (event.button !== 0 || event.pointerType === "touch") return;
            press = event;
            handle.setPointerCapture(event.pointerId);
        });
        handle.addEventListener("pointermove", (event) => {
            if (!press) return;
            wasDragged ||= Math.hypot(event.x - press.x, event.y - press.y) >= LEAST_DRAG;
            if (!wasDragged) return;
            ghost.style.translate = `${event.x + GAP}px ${event.y + GAP}px`;
            document.body.append(ghost);
            this.#markTargets(entry, event);
        });
        handle.addEventListener("pointerup", (event) => {
            const target = wasDragged && this.#targetAt(entry, event);
            if (target) this.#add(entry, target.plan);
        });
        handle.addEventListener("lostpointercapture", () => {
            press = undefined;
            ghost.remove();
            this.#markTargets();
            // The click that ends a drag is still to come.
            setTimeout(() => {
                wasDragged = false;
            });
        });
        handle.addEventListener("click", () => wasDragged || this.#openMenu(handle, entry));
    }

    /**
     * All the space that no graph takes is for a new one.
     * @param {Entry} entry
     * @param {PointerEvent} event
     * @returns {{element: HTMLElement, plan?: GraphPlan} | undefined}
     */
    #targetAt(entry, event) {
        const under = document.elementFromPoint(event.x, event.y);
        const graph = this.graphs.find((each) => each.element.contains(under));
        if (graph) return this.#parts.layout.fits(graph.plan, entry) ? graph : undefined;
        return this.element.contains(under) ? { element: this.#newGraph } : undefined;
    }

    /**
     * Without arguments, takes the marks away.
     * @param {Entry} [entry]
     * @param {PointerEvent} [event]
     */
    #markTargets(entry, event) {
        const target = entry && event && this.#targetAt(entry, event)?.element;
        for (const child of this.element.children)
            child.classList.toggle("target", child === target);
        for (const graph of this.graphs) {
            const isClosed = entry !== undefined && !this.#parts.layout.fits(graph.plan, entry);
            graph.element.classList.toggle("closed", isClosed);
        }
    }

    /**
     * @param {HTMLElement} handle
     * @param {Entry} entry
     */
    #openMenu(handle, entry) {
        const { store, layout } = this.#parts;
        const item = (/** @type {GraphPlan | undefined} */ plan) => {
            const onclick = () => {
                this.#menu.hidePopover();
                this.#add(entry, plan);
            };
            const text = plan ? `Add to ${graphTitle(store, plan)}` : "New graph";
            const label = element("span", { class: "ellipsis" }, text);
            const attributes = { type: "button", class: "quiet", role: "menuitem", onclick };
            return element("button", attributes, icon("plus"), label);
        };
        const items = [undefined, ...layout.graphs.filter((plan) => layout.fits(plan, entry))].map(
            item,
        );
        fill(this.#menu, ...items);
        this.#menu.showPopover();

        const { left, bottom } = handle.getBoundingClientRect();
        const { width, height } = this.#menu.getBoundingClientRect();
        this.#menu.style.left = `${Math.max(Math.min(left, innerWidth - width - GAP), 0)}px`;
        this.#menu.style.top = `${Math.max(Math.min(bottom, innerHeight - height - GAP), 0)}px`;
        items[0].focus();
    }

    /** @param {KeyboardEvent} event */
    #moveInMenu(event) {
        const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (!step) return;
        event.preventDefault();
        const items = [...this.#menu.querySelectorAll("button")];
        const index = items.findIndex((each) => each.matches(":focus"));
        items.at((index + step) % items.length)?.focus();
    }
}
