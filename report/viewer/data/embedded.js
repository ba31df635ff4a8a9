/** Data that page.c has written into the page. */

import { binSamples } from "./bins.js";
import { selectSamples } from "./criteria.js";
import { Model } from "./model.js";
import { Packet } from "./packet.js";
import { readRows } from "./source.js";
import { readTree } from "./tree.js";

/** @import { Fn } from "./functions.js" */
/** @import { Selection, Source } from "./source.js" */

const NO_CODE = "This file holds the code of the hottest functions only; prof -view shows all.";

/** @param {string} base64 */
function decodeBase64(base64) {
    const { fromBase64 } = /** @type {{fromBase64?: (text: string) => Uint8Array<ArrayBuffer>}} */ (
        Uint8Array
    );
    if (fromBase64) return fromBase64(base64);
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return bytes;
}

/** @param {Element | null} script */
async function unpack(script) {
    // Unlike a Blob, a Response is not copied to the browser's own process and back.
    const compressed = new Response(decodeBase64(script?.textContent ?? ""));
    const stream = compressed.body?.pipeThrough(new DecompressionStream("deflate"));
    return new Packet(await new Response(stream).arrayBuffer());
}

/**
 * @param {Packet} packet
 * @param {Fn[]} functions
 * @param {() => Promise<Packet>} listings
 * @returns {Source}
 */
function embeddedSource(packet, functions, listings) {
    const model = new Model(packet, functions);
    const all = {
        ...readRows(packet),
        tree: readTree(packet, model.sites.fn),
        samples: packet.numbers("row.samples"),
        time: packet.steps("row.time"),
        duration: packet.numbers("row.duration"),
    };
    /** @type {{key: string, selected: ReturnType<typeof selectSamples>} | undefined} */
    let last;
    /** @param {Selection} selection */
    const select = (selection) => {
        const key = JSON.stringify(selection);
        if (last?.key !== key) last = { key, selected: selectSamples(model, all, selection) };
        return last.selected;
    };
    return {
        model,
        isServed: false,
        async rows(selection) {
            const { indices, weights } = select(selection);
            const [classes, nodes] = [indices.slice(), indices.slice()];
            let samples = 0;
            for (let i = 0; i < indices.length; i++) {
                classes[i] = all.class[indices[i]];
                nodes[i] = all.node[indices[i]];
                samples += all.samples[indices[i]];
            }
            return { tree: all.tree, class: classes, node: nodes, weight: weights, samples };
        },
        async bins(selection, period, count, tracks) {
            const selected = select(selection);
            return binSamples(model, all, selected, period, count, tracks);
        },
        async text(file) {
            const held = await listings();
            return { text: held.text(`source.${file}`), mayBeLeftOut: !held.header.hasAllSources };
        },
        async assembly(_, fn) {
            const listing = (await listings()).header.assembly[fn] ?? { bodies: [], note: NO_CODE };
            return { ...listing, isUnfiltered: true };
        },
    };
}

const resultScripts = [...document.querySelectorAll("script.result")];
const listingsScript = document.querySelector("script.listings");

export function hasEmbeddedResults() {
    return resultScripts.length > 0;
}

export async function openEmbedded() {
    /** @type {Promise<Packet> | undefined} */
    let unpacked;
    const listings = () => {
        unpacked ??= unpack(listingsScript);
        return unpacked;
    };
    /** @type {Fn[]} */
    const functions = [];
    const packets = await Promise.all(resultScripts.map(unpack));
    return packets.map((packet) => embeddedSource(packet, functions, listings));
}
