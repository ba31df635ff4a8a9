/** The flame graph, with zoom, search and inversion. Of two results, it shows the difference. */

import { element, hideTooltip, showTooltip } from "../../web/dom.js";
import { onThemeChange } from "../../web/theme.js";
import { bottomUp, topDown } from "../analysis/branch.js";
import { NO_CODE, SITE_STYLES, stylesOfSites } from "../analysis/styles.js";
import { button, changeDetector, fillControls, toggle } from "../widgets/controls.js";
import { figures, formatShare, functionTitle, legend } from "../widgets/format.js";
import { weightFigures } from "./details.js";
import { layOutBoxes, paintBoxes, ROW_HEIGHT } from "./flame_boxes.js";

/** @import { Branch } from "../analysis/branch.js" */
/** @import { App } from "../app.js" */
/** @import { Box } from "./flame_boxes.js" */

/** Deep rows cost the most, so they are laid out only as they are scrolled to. */
const ROWS_AT_A_TIME = 20;

const DIFFERENCE_STYLES = [
    { title: "More in 1", token: "--flame-more" },
    { title: "Less in 1", token: "--flame-less" },
    { title: "Within the sampling error", token: NO_CODE.token },
];

export class FlameView {
    #canvas = element("canvas");
    #content = element("div", { class: "flame-content" }, this.#canvas);
    #toolbar = element("div", { class: "toolbar" });
    #isNewTree = changeDetector();
    #isNewLayout = changeDetector();
    #isNewZoom = changeDetector();
    /** @type {Box[][]} */
    #rows = [];
    /** @type {Branch | undefined} */
    #root;
    /** @type {Branch | undefined} */
    #widest;
    /** @type {Branch | undefined} */
    #cursor;

    /** @param {App} app */
    constructor(app) {
        this.app = app;
        const { model } = app;
        const used = new Set(stylesOfSites(model).subarray(1));
        this.styles = app.isComparison
            ? DIFFERENCE_STYLES
            : SITE_STYLES.filter((style, id) => used.has(id) && style !== NO_CODE);
        this.scroller = element(
            "div",
            { class: "flame", tabindex: 0, role: "application", "aria-label": "Flame graph" },
            this.#content,
        );
        this.element = element("div", { class: "column" }, this.#toolbar, this.scroller);

        this.scroller.addEventListener("scroll", () => this.#draw());
        this.scroller.addEventListener("keydown", (event) => this.#onKey(event));
        this.#canvas.addEventListener("pointermove", (event) => this.#hover(event));
        this.#canvas.addEventListener("pointerleave", hideTooltip);
        this.#canvas.addEventListener("click", (event) => this.#zoomTo(this.#branchAt(event)));
        new ResizeObserver(() => this.element.isConnected && this.#draw()).observe(this.scroller);
        onThemeChange(() => this.#paint());
    }

    show() {
        const { app } = this;
        const { scene, state } = app;
        if (this.#isNewTree(scene.profiles, state.inverted) || !this.#root)
            this.#root = state.inverted ? bottomUp(scene.profiles) : topDown(scene.profiles);
        this.#widest = this.#root.follow(state.zoom);
        if (this.#cursor?.levels !== this.#root.levels || this.#cursor.fn !== state.fn)
            this.#cursor =
                this.#widest.parent && this.#widest.fn === state.fn ? this.#widest : undefined;

        const found = state.search ? scene.profile.outermost(scene.matches(state.search)) : null;
        const matched = found?.reduce((sum, node) => sum + scene.profile.totalOf(node), 0) ?? 0;
        const invert = () => app.update({ inverted: !state.inverted, zoom: [] });
        fillControls(
            this.#toolbar,
            toggle("Invert", state.inverted, invert, "Start from the leaves (i)"),
            button("Reset zoom", () => this.#zoomTo(this.#root), {
                disabled: !this.#widest.parent,
            }),
            found &&
                element(
                    "span",
                    { class: "matched" },
                    `Matched ${scene.format(matched)}, ${scene.share(matched)}`,
                ),
            element("span", { class: "spacer" }),
            element("span", { class: "legend" }, ...legend(this.styles)),
        );
        this.#draw();
        if (this.#isNewZoom(state.zoom.join(), state.inverted)) this.#reveal(this.#widest, 4);
    }

    #draw() {
        if (!this.#widest) return;
        this.#canvas.style.height = `${this.scroller.clientHeight}px`;
        const width = this.#content.clientWidth;
        const { scrollTop, clientHeight } = this.scroller;
        const lowest =
            Math.max(scrollTop / ROW_HEIGHT, this.#widest.depth) + clientHeight / ROW_HEIGHT;
        const rowCount = ROWS_AT_A_TIME * Math.ceil(lowest / ROWS_AT_A_TIME + 0.5);
        if (this.#isNewLayout(this.app.scene, this.#widest, width, rowCount)) {
            this.#rows = layOutBoxes(this.app.scene, this.#widest, width, rowCount);
            this.#content.style.height = `${(this.#rows.length + 1) * ROW_HEIGHT}px`;
        }
        this.#paint();
    }

    #paint() {
        const { scene, state } = this.app;
        if (!this.#widest) return;
        paintBoxes(this.#canvas, scene, this.#rows, {
            top: this.scroller.scrollTop,
            widest: this.#widest,
            cursor: this.#cursor,
            matches: state.search ? scene.matches(state.search) : null,
        });
    }

    /**
     * Scrolls to a branch that is out of sight, leaving some rows above it.
     * @param {Branch} branch
     * @param {number} rowsAbove
     */
    #reveal({ depth }, rowsAbove) {
        const { scrollTop, clientHeight } = this.scroller;
        const y = depth * ROW_HEIGHT;
        if (y < scrollTop || y + 2 * ROW_HEIGHT > scrollTop + clientHeight)
            this.scroller.scrollTop = y - rowsAbove * ROW_HEIGHT;
    }

    /** @param {MouseEvent} event */
    #branchAt({ offsetX, offsetY }) {
        const row = this.#rows[Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
        return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.branch;
    }

    /** @param {MouseEvent} event */
    #hover(event) {
        const branch = this.#branchAt(event);
        this.#canvas.style.cursor = branch ? "pointer" : "";
        if (!branch) return hideTooltip();
        const { scene, state } = this.app;
        const fn = scene.functions[branch.fn];
        const hasStyles = fn && !scene.baseline;
        showTooltip(
            event,
            fn ? functionTitle(fn) : element("strong", {}, "Total"),
            fn?.module && element("div", { class: "soft" }, fn.module),
            figures([
                ...weightFigures(scene, "Total", (result) => branch.total(result)),
                ...(state.inverted
                    ? []
                    : weightFigures(scene, "Self", (result) => branch.self(result))),
                ...(hasStyles ? branch.styles : []).map(
                    /** @returns {[Node, string, string]} */
                    ([style, weight]) => [
                        legend([style])[0],
                        "",
                        formatShare(weight, branch.total()),
                    ],
                ),
            ]),
        );
    }

    /** @param {Branch | null | undefined} branch */
    #zoomTo(branch) {
        if (!branch) return;
        hideTooltip();
        this.#cursor = branch;
        this.app.update({ zoom: branch.path.map(Number), fn: branch.fn, line: 0 });
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const cursor = this.#cursor ?? this.#widest;
        if (!cursor || event.altKey) return;
        const drawn = (/** @type {number} */ depth) =>
            (this.#rows[depth] ?? []).flatMap(({ branch }) => branch ?? []);
        const row = drawn(cursor.depth);
        /** @type {Record<string, Branch | null | undefined>} */
        const moves = {
            ArrowUp: cursor.parent,
            ArrowDown: drawn(cursor.depth + 1).find(({ parent }) => parent === cursor),
            ArrowLeft: row[row.indexOf(cursor) - 1],
            ArrowRight: row[row.indexOf(cursor) + 1],
        };
        if (event.key === "Enter") {
            this.#zoomTo(cursor);
        } else if (event.key === "Escape" && this.#widest?.parent) {
            this.#zoomTo(this.#root);
        } else if (event.key in moves) {
            this.#cursor = moves[event.key] ?? cursor;
            this.#reveal(this.#cursor, Math.floor(this.scroller.clientHeight / ROW_HEIGHT / 2));
            this.app.update({ fn: this.#cursor.fn, line: 0 }, { isMinor: true });
            this.#paint();
        } else {
            return;
        }
        event.preventDefault();
    }
}
