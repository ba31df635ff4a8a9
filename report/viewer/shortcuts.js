/** The keys that work anywhere on the page, and the dialog that lists all keys. */

import { element, iconButton } from "../web/dom.js";
import { toggleTheme } from "../web/theme.js";
import { NO_FILTERS } from "./state.js";

/** @import { App } from "./app.js" */

const HELP = {
    Anywhere: [
        ["1 … 7", "Go to a view"],
        ["/", "Search functions"],
        ["s", "Source of the selected function"],
        ["c", "Its callers and callees"],
        ["f", "Keep only the stacks that have it"],
        ["x", "Remove all filters"],
        ["t", "Light or dark"],
        ["?", "This list"],
    ],
    Tables: [
        ["↑ ↓", "Move"],
        ["→ ←", "Open or close"],
        ["*", "Open the heaviest path"],
        ["Enter", "Go to the source, or filter by a group"],
    ],
    "Flame graph": [
        ["↑ ↓ ← →", "Move"],
        ["Enter", "Zoom in"],
        ["Esc", "Zoom out"],
        ["i", "Invert"],
    ],
    Source: [["n p", "Next or previous line by weight"]],
    Time: [
        ["← →", "Move the filter; with Shift, its end"],
        ["+ -", "Zoom the timeline, as Ctrl and the wheel do"],
    ],
};

export function helpDialog() {
    const sections = Object.entries(HELP).flatMap(([title, keys]) => [
        element("h3", {}, title),
        ...keys.flatMap(([names, meaning]) => [
            element(
                "span",
                {},
                ...names.split(" ").map((name) => element(name === "…" ? "span" : "kbd", {}, name)),
            ),
            element("span", { class: "soft" }, meaning),
        ]),
    ]);
    const dialog = element(
        "dialog",
        { "aria-label": "Keys" },
        element(
            "header",
            {},
            element("h2", {}, "Keys"),
            iconButton("close", "Close", () => dialog.close()),
        ),
        element("div", { class: "keys" }, ...sections),
    );
    return dialog;
}

/**
 * @param {App} app
 * @param {{views: string[], search: HTMLInputElement, help: HTMLDialogElement, focusView: () => void}} page
 */
export function listenForShortcuts(app, { views, search, help, focusView }) {
    /** @type {Record<string, () => void>} */
    const actions = {
        "/": () => search.select(),
        "?": () => help.showModal(),
        c: () => app.update({ view: "callers" }),
        f: () => app.update({ stack: app.state.stack === app.state.fn ? -1 : app.state.fn }),
        i: () => app.update({ view: "flame", inverted: !app.state.inverted, zoom: [] }),
        s: () => app.update({ view: "source" }),
        t: toggleTheme,
        x: () => app.update(NO_FILTERS),
        ...Object.fromEntries(views.map((view, index) => [index + 1, () => app.update({ view })])),
    };
    addEventListener("keydown", (event) => {
        if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || help.open)
            return;
        if (event.target === search) {
            if (event.key === "Escape") app.update({ search: "" }, { isMinor: true });
            if (["Escape", "Enter", "ArrowDown"].includes(event.key)) focusView();
        } else if (Object.hasOwn(actions, event.key)) {
            event.preventDefault();
            actions[event.key]();
        }
    });
}
