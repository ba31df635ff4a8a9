/**
 * Starts the page that needs no server. Its modules are texts, so each gets a blob's URL, which
 * replaces its path where others import it. This script is inline and can import nothing itself.
 */

const packed = document.querySelector("script.modules")?.textContent ?? "";
const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
const packet = await new Response(stream).arrayBuffer();
/** @type {Record<string, string>} */
const modules = JSON.parse(new TextDecoder().decode(packet.slice(Uint32Array.BYTES_PER_ELEMENT)));

/** @type {Record<string, string>} */
const urls = {};

/** @param {string} name */
function urlOf(name) {
    if (!urls[name]) {
        const text = modules[name].replace(/ from "(\.[\w./]+)";$/gm, (_, path) => {
            return ` from "${urlOf(new URL(path, `file:///${name}`).pathname.slice(1))}";`;
        });
        urls[name] = URL.createObjectURL(new Blob([text], { type: "text/javascript" }));
    }
    return urls[name];
}

await import(urlOf("viewer/main.js"));

export {};
