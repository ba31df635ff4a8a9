/** Small controls that show a part of the state and change it. */

import { element, fill } from "../../web/dom.js";

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} value
 * @param {(value: string) => void} choose
 */
export function picker(label, options, value, choose) {
    const select = element(
        "select",
        { "aria-label": label, title: label, onchange: () => choose(select.value) },
        ...options.map(([option, text]) => element("option", { value: option }, text)),
    );
    select.value = value;
    return select;
}

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {Record<string, any>} [attributes]
 */
export function button(text, onclick, attributes = {}) {
    return element("button", { type: "button", onclick, ...attributes }, text);
}

/**
 * @param {string} text
 * @param {boolean} isPressed
 * @param {() => void} onclick
 * @param {string} [title]
 */
export function toggle(text, isPressed, onclick, title) {
    return button(text, onclick, { "aria-pressed": `${isPressed}`, title });
}

/**
 * Replaces an element's controls, and leaves the keyboard on the one that it was on.
 * @param {HTMLElement} parent
 * @param {import("../../web/dom.js").Child[]} children
 */
export function fillControls(parent, ...children) {
    const controls = () => [...parent.querySelectorAll("button, select, a")];
    const index = controls().indexOf(/** @type {Element} */ (document.activeElement));
    fill(parent, ...children);
    const control = index < 0 ? null : (controls()[index] ?? controls().at(-1));
    if (control instanceof HTMLElement) control.focus();
}

/**
 * Returns a function that says whether its arguments differ from those of the call before.
 * @returns {(...values: unknown[]) => boolean}
 */
export function changeDetector() {
    /** @type {unknown[] | undefined} */
    let previous;
    return (...values) => {
        const hasChanged = values.some((value, index) => !previous || value !== previous[index]);
        previous = values;
        return hasChanged;
    };
}
