/** The flight recorder's card: its triggers, its button and what it has saved. */

import { element, fill } from "../web/dom.js";
import { requestCapture } from "./feed.js";
import { formatClock, formatSpan } from "./viewport.js";

/** @import { Capture, Recorder, Trigger } from "./feed.js" */

/**
 * @param {Capture} capture
 * @param {number} number
 */
function captureRow({ time, reason, path, failure }, number) {
    const link = { href: `captures/${number}/`, target: "_blank", title: path };
    return element(
        "li",
        {},
        element("span", { class: "number soft" }, formatClock(Math.floor(time / 1000))),
        element("span", { class: "ellipsis", title: reason }, reason),
        path
            ? element("a", link, "Open in the viewer")
            : element("span", { class: failure ? "failure" : "soft" }, failure ?? "Saving…"),
    );
}

export class RecorderCard {
    /** The periods that the captures hold, in seconds. */
    bands = /** @type {{from: number, to: number}[]} */ ([]);
    #shown = "";
    #summary = element("span", { class: "soft" });
    #refusal = element("p", { class: "failure", role: "alert" });
    #list = element("ol", { class: "captures", "aria-live": "polite" });
    #button = element(
        "button",
        { type: "button", class: "primary", onclick: () => this.#capture() },
        "Capture",
    );

    /** @param {Trigger[]} triggers */
    constructor(triggers) {
        const chips = triggers.map(({ text }) =>
            element(
                "span",
                { class: "chip", title: "A trigger" },
                element("code", { class: "ellipsis" }, text),
            ),
        );
        const about = element(
            "div",
            {},
            element("h2", {}, "Flight recorder"),
            ...chips,
            this.#summary,
        );
        this.element = element(
            "section",
            { class: "card recorder", hidden: true },
            element("header", {}, about, this.#button),
            this.#refusal,
            this.#list,
        );
    }

    async #capture() {
        try {
            this.update(await requestCapture());
        } catch (error) {
            this.#refusal.textContent = `No capture was taken: ${/** @type {Error} */ (error).message}`;
        }
    }

    /** @param {Recorder} recorder */
    update(recorder) {
        if (this.#shown === JSON.stringify(recorder)) return;
        this.#shown = JSON.stringify(recorder);
        const { before, after, limit, captures } = recorder;
        const left = limit - captures.length;
        this.element.hidden = false;
        this.#refusal.textContent = "";
        this.#summary.textContent = left
            ? `Saves the last ${formatSpan(before / 1000)} and the next ${formatSpan(after / 1000)}. ${left} of ${limit} left.`
            : "No captures are left; -max-captures allows more.";
        this.#button.disabled = !left || captures.some(({ path, failure }) => !path && !failure);
        fill(this.#list, ...captures.map(captureRow).reverse());
        this.bands = captures
            .filter(({ failure }) => !failure)
            .map(({ time }) => ({ from: (time - before) / 1000, to: (time + after) / 1000 }));
    }
}
