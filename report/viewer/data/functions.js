/** The functions of all results that are shown, under one set of ids. */

/** The values of enum function_kind. */
export const KIND = { native: 0, java: 1, kernel: 2, stub: 3, marker: 4 };

export const RARE_CALLERS = "[rare callers]";

/**
 * @typedef {object} Fn
 * @property {string} name
 * @property {string} fullName
 * @property {boolean} isOverloaded whether another has its name but not its full name
 * @property {number} kind
 * @property {boolean} isUser whether it is the application's own
 * @property {string} module of native code; "" for Java, whose module depends on how it ran
 */

/** @param {Fn} fn */
function identity(fn) {
    return `${fn.kind} ${fn.module}\n${fn.fullName}`;
}

/**
 * Adds a result's functions to those of the results before it, unless they have them already.
 * @param {Fn[]} all
 * @param {Fn[]} own
 * @returns {number[]} their ids in `all`
 */
export function mergeFunctions(all, own) {
    const known = new Map(all.map((fn, id) => [identity(fn), id]));
    const ids = own.map(
        (fn) => (known.size ? known.get(identity(fn)) : undefined) ?? all.push(fn) - 1,
    );

    /** @type {Map<string, Fn>} */
    const namesakes = new Map();
    for (const fn of all) {
        const other = namesakes.get(fn.name);
        if (!other) {
            namesakes.set(fn.name, fn);
        } else if (other.fullName !== fn.fullName) {
            other.isOverloaded = fn.isOverloaded = true;
        }
    }
    return ids;
}

/**
 * Where a Java method's name starts if its package is left out.
 * @param {Fn} fn
 */
export function packageLength({ kind, name }) {
    return kind === KIND.java ? name.lastIndexOf(".", name.lastIndexOf(".") - 1) + 1 : 0;
}
