/** Builds elements. A string always becomes a text node, so no name can turn into markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * A function among the attributes listens to the event of its name (`onclick`), and `style` holds
 * CSS properties. An attribute or child that is false or nullish is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} [attributes]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
    const node = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
        if (value === false || value === null || value === undefined) continue;
        if (typeof value === "function") {
            node.addEventListener(name.slice("on".length), value);
        } else if (name === "style") {
            // The Content-Security-Policy forbids the attribute, but not its object model.
            for (const property in value) node.style.setProperty(property, value[property]);
        } else {
            node.setAttribute(name, value === true ? "" : value);
        }
    }
    fill(node, ...children);
    return node;
}

/**
 * Replaces an element's children.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
    parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** Outlines on a grid of 16 by 16. */
const ICONS = {
    brand: "M2 13h12M2 8h8M5 3h3",
    close: "M4.5 4.5l7 7M11.5 4.5l-7 7",
    download: "M8 2.5v8M4.5 7.5 8 11l3.5-3.5M3 13.5h10",
    filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
    help: "M5.5 5.8a2.5 2.5 0 1 1 3.6 2.2C8.4 8.4 8 8.8 8 9.8M8 12.7v.1",
    minus: "M3.5 8h9",
    pause: "M5.5 3.5v9M10.5 3.5v9",
    play: "M5 3.5v9l7.5-4.5z",
    plus: "M3.5 8h9M8 3.5v9",
    theme: "M13.3 9.6A5.6 5.6 0 0 1 6.4 2.7a5.6 5.6 0 1 0 6.9 6.9z",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
    const namespace = "http://www.w3.org/2000/svg";
    const svg = document.createElementNS(namespace, "svg");
    svg.setAttribute("class", "icon");
    svg.setAttribute("viewBox", "0 0 16 16");
    svg.setAttribute("aria-hidden", "true");
    svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
    return svg;
}

/**
 * @param {keyof typeof ICONS} name
 * @param {string} label
 * @param {(event: MouseEvent) => void} onclick
 */
export function iconButton(name, label, onclick) {
    const attributes = { type: "button", class: "quiet", title: label, "aria-label": label };
    return element("button", { ...attributes, onclick }, icon(name));
}

export function brand() {
    return element("span", { class: "brand" }, icon("brand"), "prof");
}

/** @param {string} token a colour of the stylesheet, such as "--series-1" */
export function swatch(token) {
    return element("span", { class: "swatch", style: { "--colour": `var(${token})` } });
}

const tooltip = element("div", { class: "tooltip", role: "tooltip" });

/**
 * Shows the page's one tooltip beside the pointer, and inside the window.
 * @param {{clientX: number, clientY: number}} pointer
 * @param {Child[]} children
 */
export function showTooltip({ clientX, clientY }, ...children) {
    const gap = 14;
    fill(tooltip, ...children);
    tooltip.style.left = tooltip.style.top = "0";
    document.body.append(tooltip);
    const { width, height } = tooltip.getBoundingClientRect();
    const fitsBelow = clientY + gap + height < innerHeight;
    tooltip.style.left = `${Math.max(0, Math.min(clientX + gap, innerWidth - width - 8))}px`;
    tooltip.style.top = `${Math.max(0, fitsBelow ? clientY + gap : clientY - gap - height)}px`;
}

export function hideTooltip() {
    tooltip.remove();
}
