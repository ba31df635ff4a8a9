/** Colours code of the C family, Java included. It only helps the eye, so a guess will do. */

import { element } from "../../web/dom.js";

const KEYWORDS = new Set(
    `abstract auto bool boolean break byte case catch char class const continue default do double else
    enum extends extern false final finally float for goto if implements import inline instanceof int
    interface long namespace native new null package private protected public return short signed
    sizeof static struct super switch synchronized template this throw throws true try typedef union
    unsigned using var void volatile while`.split(/\s+/),
);

/** Comments (a line that starts with a star is within one), literals and words. */
const TOKEN =
    /(\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:[\s/].*)?$)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|\b\d[\w.]*)|\w+/g;
const LONGEST_LINE = 500;

/** @param {string} text one line */
export function highlight(text) {
    const line = text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text;
    /** @type {(Node | string)[]} */
    const parts = [];
    let end = 0;
    for (const { 0: token, 1: comment, 2: literal, index } of line.matchAll(TOKEN)) {
        const kind = comment ? "comment" : literal ? "literal" : KEYWORDS.has(token) && "keyword";
        if (!kind) continue;
        parts.push(line.slice(end, index), element("span", { class: kind }, token));
        end = index + token.length;
    }
    return [...parts, line.slice(end)];
}
