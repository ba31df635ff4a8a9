/** The colours that say how code ran, and what a thread was doing. frame.css defines them. */

import { KIND } from "../data/functions.js";

/** @import { Model } from "../data/model.js" */
/** @typedef {{title: string, token: string}} Style */

const TIER_INTERPRETED = 1;

const COMPILED = { title: "Compiled Java", token: "--compiled" };
const INLINED = { title: "Inlined Java", token: "--inlined" };
const INTERPRETED = { title: "Interpreted", token: "--interpreted" };
const NATIVE = { title: "Native", token: "--native" };
const NATIVE_INLINED = { title: "Inlined native", token: "--native-inlined" };
const KERNEL = { title: "Kernel", token: "--kernel" };
const STUB = { title: "Stub", token: "--stub" };
export const NO_CODE = { title: "No code", token: "--neutral" };

export const SITE_STYLES = [
    COMPILED,
    INLINED,
    INTERPRETED,
    NATIVE,
    NATIVE_INLINED,
    KERNEL,
    STUB,
    NO_CODE,
];

/** By enum function_kind. */
export const KIND_STYLES = [NATIVE, COMPILED, KERNEL, STUB, NO_CODE];

/** By the bands of a timeline: the activities, then the kinds of wait. */
export const BAND_STYLES = [
    { title: "Java", token: "--band-java" },
    { title: "JIT compiler", token: "--band-jit" },
    { title: "GC", token: "--band-gc" },
    { title: "Native", token: "--band-native" },
    { title: "Kernel", token: "--band-kernel" },
    { title: "Lock wait", token: "--wait-lock" },
    { title: "Sleep", token: "--wait-sleep" },
    { title: "I/O wait", token: "--wait-io" },
    { title: "Wait for a CPU", token: "--wait-cpu" },
    { title: "Idle", token: "--wait-idle" },
    { title: "Other wait", token: "--wait-other" },
];

/**
 * @param {Model} model
 * @param {number} site
 * @returns {Style}
 */
function styleOfSite({ sites, functions }, site) {
    const { kind } = functions[sites.fn[site]];
    if (kind === KIND.java && sites.tier[site] === TIER_INTERPRETED) return INTERPRETED;
    if (kind === KIND.java && sites.inlined[site]) return INLINED;
    return kind === KIND.native && sites.inlined[site] ? NATIVE_INLINED : KIND_STYLES[kind];
}

/** @type {WeakMap<Model, Uint8Array>} */
const known = new WeakMap();

/**
 * For each site, its index in SITE_STYLES.
 * @param {Model} model
 */
export function stylesOfSites(model) {
    const styles =
        known.get(model) ??
        Uint8Array.from(model.sites.fn, (_, site) => SITE_STYLES.indexOf(styleOfSite(model, site)));
    known.set(model, styles);
    return styles;
}
