/** The monitor's page: it puts the parts together, and feeds them. */

import { brand, element, fill, icon, iconButton } from "../web/dom.js";
import { themeButton } from "../web/theme.js";
import { formatValue } from "../web/units.js";
import { Board } from "./board.js";
import { Catalogue } from "./catalogue.js";
import { exportCsv } from "./export.js";
import { follow, insist } from "./feed.js";
import { Layout } from "./layout.js";
import { RecorderCard } from "./recorder.js";
import { Store } from "./store.js";
import { formatSpan, Viewport } from "./viewport.js";

const PAN_STEP = 0.25;

const trouble = element("p", { class: "notice failure", role: "alert", hidden: true });
const masthead = element("header", { class: "masthead" }, brand());
const page = element(
    "div",
    { class: "page" },
    element("p", { class: "waiting soft" }, "Waiting for the first readings…"),
);
document.body.append(masthead, trouble, page);

/** @param {string} text */
function showTrouble(text) {
    if (trouble.textContent !== text) trouble.textContent = text;
    trouble.hidden = !text;
    document.body.classList.toggle("offline", Boolean(text));
}

/** @type {import("./feed.js").About} */
const about = await insist("about", showTrouble);
const store = new Store(about.metrics);
const recorder = new RecorderCard(about.triggers);
document.title = `${about.host} – prof monitor`;

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {Record<string, string>} [attributes]
 */
function button(label, onclick, attributes = {}) {
    return element("button", { type: "button", onclick, ...attributes }, label);
}

/** A narrow page shows the list of metrics only on request. */
function catalogueSwitch() {
    const toggle = () => {
        node.ariaPressed = String(page.classList.toggle("shows-catalogue"));
    };
    const node = button("Metrics", toggle, { class: "catalogue-switch", "aria-pressed": "false" });
    return node;
}

/** @param {Viewport} viewport */
function listenToKeys(viewport) {
    /** @type {Record<string, () => void>} */
    const keys = {
        p: () => viewport.togglePause(),
        "+": () => viewport.zoom("in"),
        "=": () => viewport.zoom("in"),
        "-": () => viewport.zoom("out"),
        ArrowLeft: () => viewport.pan(-PAN_STEP),
        ArrowRight: () => viewport.pan(PAN_STEP),
    };
    addEventListener("keydown", (event) => {
        if (!event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
    });
}

/** Builds the page, once there is a sample. Returns what redraws it. */
function build() {
    const viewport = new Viewport(store, about.interval / 1000, redraw);
    const layout = new Layout(store, () => {
        board.rebuild();
        redraw();
    });
    const board = new Board({ store, layout, viewport });
    const catalogue = new Catalogue(store, board);
    const span = element("span", { class: "span", title: "← and → move through time" });
    const pause = button("", () => viewport.togglePause(), {
        class: "pause",
        title: "Pause or go live (P)",
    });
    const save = button(
        "",
        () => exportCsv([...new Set(board.graphs.flatMap((graph) => graph.shown))], viewport),
        { title: "Save what the graphs show" },
    );
    fill(save, icon("download"), "CSV");

    function redraw() {
        span.textContent = formatSpan(viewport.span);
        if (pause.ariaPressed !== String(viewport.isPaused)) {
            pause.ariaPressed = String(viewport.isPaused);
            fill(
                pause,
                icon(viewport.isPaused ? "play" : "pause"),
                viewport.isPaused ? "Go live" : "Pause",
            );
        }
        catalogue.update();
        for (const graph of board.graphs) graph.update(about.triggers, recorder.bands);
    }

    const facts = `${about.cores} ${about.cores === 1 ? "core" : "cores"} · ${formatValue(about.memory, "B")}`;
    masthead.append(
        element("h1", { class: "ellipsis" }, about.host),
        element("span", { class: "facts soft" }, facts),
        element(
            "div",
            { class: "controls" },
            catalogueSwitch(),
            pause,
            iconButton("minus", "Zoom out (-)", () => viewport.zoom("out")),
            span,
            iconButton("plus", "Zoom in (+), or drag over a graph", () => viewport.zoom("in")),
            save,
        ),
        themeButton(),
    );
    catalogue.element.append(button("Reset the graphs", () => layout.reset(), { class: "reset" }));
    fill(page, catalogue.element, element("main", {}, recorder.element, board.element));
    board.rebuild();
    listenToKeys(viewport);
    return redraw;
}

/** @type {(() => void) | undefined} */
let redrawPage;
follow(
    about,
    (news) => {
        store.add(news);
        if (news.recorder) recorder.update(news.recorder);
        if (!news.times.length || news.more) return;
        redrawPage ??= build();
        redrawPage();
    },
    showTrouble,
);
