/** @import { Packet } from "./packet.js" */

/**
 * Call paths in depth-first order, so the nodes below node n are those from n + 1 up to `end[n]`.
 * Node 0 is the root, and no frame.
 * @typedef {object} Tree
 * @property {Int32Array} site
 * @property {Int32Array} fn
 * @property {Int32Array} parent
 * @property {Int32Array} end
 * @property {Int32Array} rank how many nodes before it have samples; also for the end of all
 * @property {number} foldedSamples those whose rare callers were replaced by a marker
 */

/**
 * Reads what paths.c writes.
 * @param {Packet} packet
 * @param {Int32Array} functionOfSite
 * @returns {Tree}
 */
export function readTree(packet, functionOfSite) {
    const rises = packet.ids("node.rise");
    const choices = packet.ids("node.choice");
    const newSites = packet.idSteps("node.newSite");
    const count = rises.length + 1;
    const [site, fn, parent, end] = Array.from({ length: 4 }, () => new Int32Array(count));
    const rank = new Int32Array(count + 1);
    const callees = Array.from(functionOfSite, () => /** @type {number[]} */ ([]));

    end.fill(count);
    for (let node = 1, taken = 0; node < count; node++) {
        let caller = node - 1;
        for (let rise = rises[node - 1] >> 1; rise > 0; rise--) {
            end[caller] = node;
            caller = parent[caller];
        }
        const known = callees[site[caller]];
        const choice = choices[node - 1] || known.push(newSites[taken++]);
        rank[node + 1] = rank[node] + (rises[node - 1] & 1);
        parent[node] = caller;
        site[node] = known[choice - 1];
        fn[node] = functionOfSite[site[node]];
    }
    return { site, fn, parent, end, rank, foldedSamples: packet.header.foldedSamples };
}
