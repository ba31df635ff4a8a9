/** The cards of the summary that follow the metric and the filters. */

import { element, fill, swatch } from "../../web/dom.js";
import { BAND_STYLES, KIND_STYLES } from "../analysis/styles.js";
import { bandOf } from "../data/bins.js";
import { differenceText } from "../widgets/columns.js";
import { bar, formatDuration, functionName, stackedBar } from "../widgets/format.js";
import { binTotals } from "../widgets/time_plot.js";
import { card } from "./summary_tables.js";

/** @import { Child } from "../../web/dom.js" */
/** @import { Profile } from "../analysis/profile.js" */
/** @import { App } from "../app.js" */
/** @import { State } from "../state.js" */

const NO_LABEL = ["[None]", "[Outside any task]"];
const LIST_LENGTH = 10;
const SHORT_LIST_LENGTH = 6;
const MAX_CPU_BARS = 16;
const MAX_CPU_BINS = 2000;
const SHORTEST_CPU_BIN_US = 10_000;

/**
 * A line of a ranking, which leads somewhere.
 * @param {App} app
 * @param {Partial<State>} target
 * @param {Child[]} name
 * @param {{weight: number, largest: number, baseWeight?: number, token?: string}} figures
 */
function line(app, target, name, { weight, largest, baseWeight, token }) {
    const { scene } = app;
    return element(
        "a",
        { class: "ranked", href: app.link(target) },
        element("span", { class: "subject" }, ...name),
        element("span", { class: "number" }, scene.format(weight)),
        ...(baseWeight === undefined
            ? [
                  element("span", { class: "number soft" }, scene.share(weight)),
                  bar(weight / largest, token),
              ]
            : [
                  element("span", { class: "number soft" }, scene.format(baseWeight)),
                  element("span", { class: "number" }, differenceText(scene, weight, baseWeight)),
              ]),
    );
}

/**
 * @param {App} app
 * @param {(profile: Profile) => Float64Array} measure
 * @param {(fn: number) => boolean} isListed
 * @param {string} view where a line leads
 */
function functionLines(app, measure, isListed, view) {
    const { scene } = app;
    const { self } = scene.profile.sums;
    const weights = measure(scene.profile);
    const base = scene.baseline && measure(scene.baseline);
    const rank = (/** @type {number} */ fn) =>
        Math.abs(weights[fn] - (base?.[fn] ?? 0) * scene.scale);
    const top = [...weights.keys()]
        .filter((fn) => rank(fn) > 0 && isListed(fn))
        .sort((a, b) => rank(b) - rank(a) || self[b] - self[a])
        .slice(0, LIST_LENGTH);
    return top.map((fn) => {
        const name = [
            swatch(KIND_STYLES[scene.functions[fn].kind].token),
            functionName(scene.functions[fn]),
        ];
        return line(app, { view, fn, line: 0 }, name, {
            weight: weights[fn],
            largest: weights[top[0]],
            baseWeight: base?.[fn],
        });
    });
}

/**
 * @param {App} app
 * @param {string} measure
 */
function caption({ scene }, measure) {
    return scene.baseline ? `${measure} in 1, in 2, and the difference` : measure;
}

/** @param {App} app */
export function hotspotsCard(app) {
    const view = app.isComparison ? "bottom-up" : "source";
    const lines = functionLines(
        app,
        ({ sums }) => sums.self,
        () => true,
        view,
    );
    const title = app.isComparison ? "Largest Differences" : "Top Hotspots";
    return lines.length > 0 && card("top-hotspots", title, caption(app, "Self"), ...lines);
}

/** @param {App} app */
export function applicationCard(app) {
    const isUser = (/** @type {number} */ fn) => app.model.functions[fn].isUser;
    const { countsSamples } = app.scene.metric;
    const lines = countsSamples
        ? functionLines(app, ({ sums }) => sums.total, isUser, "callers")
        : functionLines(app, ({ blame }) => blame, isUser, "source");
    const measure = countsSamples ? "Total" : "Self and library calls";
    return (
        app.model.hasStacks &&
        lines.length > 0 &&
        card("top-application", "Top Application Functions", caption(app, measure), ...lines)
    );
}

/**
 * @param {App} app
 * @param {string} facet
 * @param {string} title
 */
export function facetCard(app, facet, title) {
    const { profile, baseline } = app.scene;
    if (!app.model.varies(facet)) return false;
    const ranked = profile
        .byLabel(facet)
        .ranked()
        .filter(([label]) => !NO_LABEL.includes(label));
    const base = baseline?.byLabel(facet);
    if (!ranked.length) return false;
    const lines = ranked.slice(0, SHORT_LIST_LENGTH).map(([label, weight]) =>
        line(
            app,
            app.filtered(facet, [label]),
            [element("span", { class: "ellipsis", title: label }, label)],
            {
                weight,
                largest: ranked[0][1],
                baseWeight: base && (base.get(label) ?? 0),
            },
        ),
    );
    return card(
        `top-${facet}`,
        title,
        ranked.length > lines.length && `${lines.length} of ${ranked.length}`,
        ...lines,
    );
}

/** @param {Profile} profile */
function byBand({ rows, model }) {
    const weights = BAND_STYLES.map(() => 0);
    for (let row = 0; row < rows.class.length; row++)
        weights[bandOf(model, rows.class[row])] += rows.weight[row];
    return weights;
}

/** @param {App} app */
export function splitCard(app) {
    const { model, scene } = app;
    const [weights, base] = scene.profiles.map(byBand);
    const largest = Math.max(...weights);
    const lines = BAND_STYLES.flatMap(({ title, token }, band) => {
        if (!weights[band]) return [];
        const member = model.classes.wait.findIndex(
            (_, id) => id > 0 && bandOf(model, id) === band,
        );
        const facet = model.classes.wait[member] ? "wait-kind" : "activity";
        const target = app.filtered(facet, [model.label(facet, member)]);
        if (facet === "activity" && scene.metric.includes.length > 1)
            target.filters["wait-kind"] = [model.label("wait-kind", member)];
        return line(app, target, [swatch(token), title], {
            weight: weights[band],
            largest,
            baseWeight: base?.[band],
            token,
        });
    });
    const whole = stackedBar(
        BAND_STYLES.flatMap((style, band) => (weights[band] ? [[style, weights[band]]] : [])),
    );
    return (
        lines.length > 0 && card("split", `${scene.metric.title} by Activity`, "", whole, ...lines)
    );
}

/**
 * @param {Float64Array} busy the number of CPUs in each bin
 * @param {number} binUs
 */
function cpuHistogram(busy, binUs) {
    const most = Math.max(Math.round(Math.max(...busy)), 1);
    const width = Math.ceil((most + 1) / MAX_CPU_BARS);
    const times = new Array(Math.floor(most / width) + 1).fill(0);
    for (const cpus of busy) times[Math.floor(Math.round(cpus) / width)] += binUs;
    const longest = Math.max(...times);
    return times.map((time, index) => {
        const percent = Math.round((100 * time) / (binUs * busy.length));
        const label = width > 1 ? `${index * width}+` : `${index}`;
        return element(
            "div",
            { title: `${label} busy for ${formatDuration(time)}` },
            element("span", { class: "soft" }, percent < 1 && time ? "<1%" : `${percent}%`),
            element("span", { class: "pillar", style: { "--share": time / longest } }),
            element("span", {}, label),
        );
    });
}

/**
 * For how much of the time how many CPUs were busy.
 * @param {App} app
 */
export function cpuCard(app) {
    const { model, selection } = app;
    const { start, end } = selection.time ?? model.run;
    const period = { start: Math.max(start, model.run.start), end: Math.min(end, model.run.end) };
    if (period.end <= period.start || !model.labelId("cpu-time")) return false;
    const length = period.end - period.start;
    const count = Math.min(
        Math.ceil(length / Math.max(SHORTEST_CPU_BIN_US, model.stepUs)),
        MAX_CPU_BINS,
    );
    const [note, chart] = [element("span"), element("div", { class: "histogram" })];
    app.track(async () => {
        const cpuOnly = { ...selection, filters: { ...selection.filters, metric: ["cpu-time"] } };
        const bins = await app.source.bins(cpuOnly, period, count, [0]);
        const busy = binTotals(bins).map((weight) => (weight * count) / length / 1000);
        const mean = busy.reduce((sum, cpus) => sum + cpus, 0) / count;
        note.textContent = `${mean.toFixed(2)} CPUs on average`;
        fill(chart, ...cpuHistogram(busy, length / count));
    });
    return card(
        "cpu-use",
        "CPU Use",
        note,
        chart,
        element(
            "p",
            { class: "faint caption" },
            "Share of the elapsed time by the number of busy CPUs",
        ),
    );
}
