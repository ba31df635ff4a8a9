// Reads the XML of `prof -report hotspots`, which keeps all its data in attributes.

/**
 * @typedef {{file: string, path: string, isJava: boolean}} Source
 * @typedef {{owner: Hotspot, source: Source, number: number, self: number}} HotLine
 * @typedef {{name: string, fullName: string, module: string, self: number, source: Source,
 *            lines: HotLine[]}} Hotspot
 * @typedef {{metric: string, unit: string, total: number, hotspots: Hotspot[]}} Report
 * @typedef {Map<string, string>} Attributes
 */

export const HOW_TO_MAKE = "prof -report hotspots -format xml -report-output hotspots.xml";

const ENTITIES = new Map(Object.entries({ lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" }));

/** @param {string} value */
function decode(value) {
    return value.replace(/&(#x[0-9a-f]{1,6}|#[0-9]{1,7}|[a-z]{2,4});/gi, (whole, name) => {
        if (!name.startsWith("#")) return ENTITIES.get(name) ?? whole;
        const code = Number(`0${name.slice(1)}`);
        return code <= 0x10ffff ? String.fromCodePoint(code) : whole;
    });
}

/**
 * Each start tag, and each end tag as "/name". A document type is refused, so no entity expands.
 * @param {string} text
 * @returns {Generator<[string, Attributes]>}
 */
function* tags(text) {
    const opening = /\s*<(?:\?[^>]*>|!--[\s\S]*?-->|(\/?[\w:-]+))/y;
    const attribute = /\s+([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')/y;
    const closing = /\s*\/?>/y;
    let offset = 0;
    /** @param {RegExp} pattern */
    const take = (pattern) => {
        pattern.lastIndex = offset;
        const match = pattern.exec(text);
        if (match) offset = pattern.lastIndex;
        return match;
    };
    for (let tag = take(opening); tag; tag = take(opening)) {
        if (!tag[1]) continue;
        /** @type {Attributes} */
        const attributes = new Map();
        for (let found = take(attribute); found; found = take(attribute)) {
            attributes.set(found[1], decode(found[2] ?? found[3]));
        }
        if (!take(closing)) return;
        yield [tag[1], attributes];
    }
}

/** @param {Attributes} attributes @param {string} name */
function numberOf(attributes, name) {
    const value = Number(attributes.get(name));
    if (!Number.isFinite(value) || value < 0) throw new Error(`it lacks a number for "${name}"`);
    return value;
}

/** @param {Attributes} attributes @param {boolean} isJava @returns {Source} */
function sourceOf(attributes, isJava) {
    return { file: attributes.get("file") ?? "", path: attributes.get("path") ?? "", isJava };
}

/** @param {Attributes} attributes @returns {Hotspot} */
function hotspotOf(attributes) {
    const name = attributes.get("name") ?? "[unknown]";
    return {
        name,
        fullName: attributes.get("full-name") ?? name,
        module: attributes.get("module") ?? "",
        self: numberOf(attributes, "self"),
        source: sourceOf(attributes, attributes.get("kind") === "java"),
        lines: [],
    };
}

/** @param {Attributes} attributes @param {Hotspot} owner @returns {HotLine} */
function lineOf(attributes, owner) {
    return {
        owner,
        source: attributes.has("file") ? sourceOf(attributes, owner.source.isJava) : owner.source,
        number: Math.max(1, Math.floor(numberOf(attributes, "number"))),
        self: numberOf(attributes, "self"),
    };
}

/**
 * Throws an error whose message says what is wrong with "it".
 * @param {string} text
 * @returns {Report}
 */
export function parseReport(text) {
    const stream = tags(text);
    const [rootName, root] = stream.next().value ?? [];
    if (rootName !== "prof-report") throw new Error("it is not an XML report of prof");
    if (root.get("version") !== "1") throw new Error("it needs a newer version of this extension");
    const [tableName, table] = stream.next().value ?? [];
    if (tableName !== "hotspots") throw new Error("it is not the hotspots report");

    /** @type {Hotspot[]} */
    const hotspots = [];
    for (const [name, attributes] of stream) {
        const owner = hotspots.at(-1);
        if (name === "group") throw new Error("it is grouped by something other than function");
        if (name === "function") hotspots.push(hotspotOf(attributes));
        if (name === "line" && owner) owner.lines.push(lineOf(attributes, owner));
        if (name === "/prof-report") {
            const [metric, unit] = [table.get("metric") ?? "", table.get("unit") ?? ""];
            return { metric, unit, total: numberOf(table, "total"), hotspots };
        }
    }
    throw new Error("it is damaged or cut short");
}

/** @param {Report} report @param {number} amount */
export function shareOf(report, amount) {
    return report.total > 0 ? amount / report.total : 0;
}

/** As in "85.2% · 3.710 s". @param {Report} report @param {number} amount */
export function describe(report, amount) {
    const percent = 100 * shareOf(report, amount);
    const share = percent > 0 && percent < 0.05 ? "<0.1" : percent.toFixed(1);
    const number = report.unit === "s" ? amount.toFixed(3) : amount.toLocaleString("en-US");
    return `${share}% · ${number} ${report.unit}`;
}
