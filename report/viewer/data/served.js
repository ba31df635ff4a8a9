/** Data from the server, which is asked anew for each selection. routes.c answers. */

import { Model } from "./model.js";
import { Packet } from "./packet.js";
import { readRows } from "./source.js";
import { readTree } from "./tree.js";

/** @import { Fn } from "./functions.js" */
/** @import { Selection, Source } from "./source.js" */

/**
 * @param {string} question
 * @param {Record<string, any>} parameters
 */
async function ask(question, parameters) {
    const response = await fetch(`api/${question}?${new URLSearchParams(parameters)}`).catch(() => {
        throw new Error("The server does not answer. Is prof still running?");
    });
    if (!response.ok) throw new Error(await response.text());
    return new Packet(await response.arrayBuffer());
}

/**
 * @param {number} result
 * @param {Packet} packet
 * @param {Fn[]} functions
 * @returns {Source}
 */
function servedSource(result, packet, functions) {
    const model = new Model(packet, functions);
    const wholeTree = packet.has("node.rise") ? readTree(packet, model.sites.fn) : null;

    /**
     * A function that the result lacks gets an id that no site has.
     * @param {number} fn
     */
    const ownId = (fn) => {
        const id = model.functionIds.indexOf(fn);
        return id < 0 ? model.functionIds.length : id;
    };

    /** @param {Selection} selection */
    const criteria = ({ filters, stack, time, idle }) => {
        /** @type {Record<string, any>} */
        const parameters = { result, idle: Number(idle) };
        for (const [facet, labels] of Object.entries(filters))
            parameters[facet] = labels.map((label) => model.labelId(label)).join() || 0;
        if (stack >= 0) parameters.stack = ownId(stack);
        return time ? { ...parameters, from: time.start, until: time.end } : parameters;
    };

    return {
        model,
        isServed: true,
        async rows(selection) {
            const answer = await ask("rows", criteria(selection));
            const tree = wholeTree ?? readTree(answer, model.sites.fn);
            return { ...readRows(answer), samples: answer.header.samples, tree };
        },
        async bins(selection, { start, end }, bins, tracks) {
            const answer = await ask("bins", { ...criteria(selection), start, end, bins, tracks });
            return answer.numbers("weights");
        },
        async text(file) {
            return { text: (await ask("source", { result, file })).text("source") };
        },
        async assembly(selection, fn) {
            if (!model.sitesOf(fn).length) return { bodies: [], note: "It has no code here." };
            const answer = await ask("assembly", { ...criteria(selection), function: ownId(fn) });
            return answer.header.assembly;
        },
    };
}

export async function openServed() {
    const packets = [await ask("model", { result: 0 })];
    if (packets[0].header.resultCount > 1) packets.push(await ask("model", { result: 1 }));
    /** @type {Fn[]} */
    const functions = [];
    return packets.map((packet, result) => servedSource(result, packet, functions));
}
