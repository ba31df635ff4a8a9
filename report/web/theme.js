/** Light and dark, and the stylesheet's colours for those who draw on a canvas. */

import { element, iconButton } from "./dom.js";

const STORAGE_KEY = "prof.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** @type {Map<string, string>} */
const colours = new Map();
/** @type {(() => void)[]} */
const listeners = [];

function announce() {
    colours.clear();
    for (const listener of listeners) listener();
}

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
    try {
        use(localStorage);
    } catch {
        // A browser may deny storage, and the choice then lasts as long as the page.
    }
}

withStorage((storage) => {
    root.dataset.theme = storage.getItem(STORAGE_KEY) ?? "";
});
systemIsDark.addEventListener("change", announce);

/** Going back to the system's theme follows the system again. */
export function toggleTheme() {
    const system = systemIsDark.matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    const choice = next === system ? "" : next;
    root.dataset.theme = choice;
    withStorage((storage) => storage.setItem(STORAGE_KEY, choice));
    announce();
}

export function themeButton() {
    return iconButton("theme", "Switch between light and dark", toggleTheme);
}

/** @param {() => void} listener */
export function onThemeChange(listener) {
    listeners.push(listener);
}

/**
 * A token's colour in the present theme.
 * @param {string} token such as "--accent"
 */
export function colour(token) {
    let value = colours.get(token);
    if (!value) {
        const probe = root.appendChild(element("span", { style: { color: `var(${token})` } }));
        value = getComputedStyle(probe).color;
        probe.remove();
        colours.set(token, value);
    }
    return value;
}

/**
 * Clears a canvas and gives it the screen's resolution at its size in the layout. The context
 * draws in CSS pixels, in the page's font.
 * @param {HTMLCanvasElement} canvas
 */
export function prepareCanvas(canvas) {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    context.textBaseline = "middle";
    return { context, width, height };
}
