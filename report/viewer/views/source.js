/** The selected function's source and instructions, with the weight of each line. */

import { element } from "../../web/dom.js";
import { button, changeDetector, fillControls, picker, toggle } from "../widgets/controls.js";
import { formatWeight, functionName } from "../widgets/format.js";
import { Listing } from "../widgets/listing.js";
import { highlight } from "../widgets/syntax.js";

/** @import { Scene } from "../analysis/scene.js" */
/** @import { App } from "../app.js" */
/** @import { Assembly } from "../data/source.js" */
/** @import { View } from "../frame.js" */
/** @import { ListingRow } from "../widgets/listing.js" */

const MODES = { source: "Source", assembly: "Assembly", both: "Both" };

/**
 * @param {string} name
 * @param {import("../../web/dom.js").Child[]} children
 */
function cell(name, ...children) {
    return element("span", { class: name }, ...children);
}

/**
 * Without the text, only the lines that have weight. Weight without a line comes last.
 * @param {Scene} scene
 * @param {ReturnType<Scene["profile"]["linesOf"]>} weights
 * @param {string | null} text
 * @returns {ListingRow[]}
 */
function sourceRows(scene, weights, text) {
    const texts = text?.replace(/\n$/, "").split(/\r?\n/) ?? [];
    const beyond = [...weights.keys()].filter((line) => line > texts.length).sort((a, b) => a - b);
    const lines = [
        ...texts.map((_, index) => index + 1),
        ...beyond,
        ...(weights.has(0) ? [0] : []),
    ];
    return lines.map((line) => {
        const { self = 0, total = 0 } = weights.get(line) ?? {};
        return {
            line,
            weight: scene.profile.model.hasStacks ? total : self,
            cells: () => [
                cell(
                    "weight number",
                    total > 0 && scene.profile.model.hasStacks && scene.format(total),
                ),
                cell("weight number", self > 0 && scene.format(self)),
                cell("line number", line > 0 && `${line}`),
                cell(
                    "code",
                    ...(line ? highlight(texts[line - 1] ?? "") : [cell("comment", "(no line)")]),
                ),
            ],
        };
    });
}

/**
 * @param {Assembly} assembly
 * @param {(weight: number) => string} format
 * @returns {ListingRow[]}
 */
function assemblyRows({ bodies }, format) {
    return bodies.flatMap(({ title, weight: sum, lines }) => [
        {
            line: 0,
            weight: 0,
            class: "heading",
            cells: () => [cell("weight number", format(sum)), cell("code", title)],
        },
        ...lines.map(([address, text, callee, inlined, line, loopDepth, weight]) => ({
            line,
            weight,
            cells() {
                const [, mnemonic, operands] = /^(\S*)\s*(.*)$/.exec(text) ?? [];
                const remark = [callee, inlined && `in ${inlined}`].filter(Boolean).join(", ");
                return [
                    cell("weight number", weight > 0 && format(weight)),
                    cell("address number", address),
                    cell("line number", line > 0 && `${line}`),
                    element("span", {
                        class: "loops",
                        title: loopDepth > 0 && `Loop depth ${loopDepth}`,
                        style: { "--depth": Math.min(loopDepth, 5) },
                    }),
                    cell(
                        "code",
                        cell("keyword", `${mnemonic} `.padEnd(8)),
                        operands,
                        remark && cell("comment", `  ; ${remark}`),
                    ),
                ];
            },
        })),
    ]);
}

/**
 * @param {string} name
 * @param {boolean | undefined} mayBeLeftOut
 */
function whyNoSource(name, mayBeLeftOut) {
    if (!name) return "This function has no line information. The assembly may still be there.";
    const missing = `${name} was not found; give its folder with -source-search-dir.`;
    return mayBeLeftOut
        ? `This file holds only the hottest sources; prof -view shows all. Or else ${missing}`
        : missing;
}

/**
 * @param {App} app
 * @returns {View}
 */
export function sourceView(app) {
    const { model } = app;
    const selectLine = (/** @type {number} */ line) => app.update({ line }, { isMinor: true });
    const [source, assembly] = ["Source", "Assembly"].map(
        (label) => new Listing(label, selectLine),
    );
    const toolbar = element("div", { class: "toolbar" });
    const [isNewSource, isNewAssembly] = [changeDetector(), changeDetector()];
    /** A function's lines may lie in several files. */
    let chosenFile = -1;
    const latest = { source: 0, assembly: 0 };

    /**
     * @param {number} fn
     * @param {number} file
     */
    async function loadSource(fn, file) {
        const { scene } = app;
        const ticket = ++latest.source;
        const { text, mayBeLeftOut } = await app.source.text(file);
        if (ticket !== latest.source) return;
        const weights = scene.profile.linesOf(fn, file);
        const note = !weights.size
            ? "This function has none of the selected samples."
            : text === null
              ? whyNoSource(model.files[file], mayBeLeftOut)
              : "";
        source.show(
            [
                ["Total", "weight number"],
                ["Self", "weight number"],
                ["Line", "line number"],
                [model.files[file] || "Source", "code"],
            ],
            sourceRows(scene, weights, text),
            note,
        );
        source.showLine(app.state.line);
    }

    /** @param {number} fn */
    async function loadAssembly(fn) {
        const { scene, selection, isFiltered } = app;
        const ticket = ++latest.assembly;
        const listing = await app.source.assembly(selection, fn);
        if (ticket !== latest.assembly) return;
        const [first] = model.metrics;
        const isApart =
            listing.isUnfiltered && (isFiltered || selection.idle || scene.metric !== first);
        const caveat =
            isApart &&
            listing.bodies.length > 0 &&
            `In this file, instructions show the ${first.title} of the whole run; prof -view filters them.`;
        const { unit } = listing.isUnfiltered ? first : scene.metric;
        assembly.show(
            [
                ["Self", "weight number"],
                ["Address", "address number"],
                ["Line", "line number"],
                ["", "loops"],
                ["Instruction", "code"],
            ],
            assemblyRows(listing, (weight) => formatWeight(weight, unit)),
            [caveat, listing.note].filter(Boolean).join(" "),
        );
        assembly.showLine(app.state.line);
    }

    function show() {
        const { scene, state } = app;
        const fn = state.fn >= 0 ? state.fn : Math.max(scene.hottest, 0);
        const { self, total } = scene.profile.sums;
        const files = scene.profile.filesOf(fn);
        const file = files.includes(chosenFile)
            ? chosenFile
            : (files[0] ?? model.sites.file[model.sitesOf(fn)[0]] ?? 0);
        /** @param {string} id */
        const chooseFile = (id) => {
            chosenFile = Number(id);
            show();
        };
        const figures = `Self ${scene.format(self[fn])}${model.hasStacks ? ` · Total ${scene.format(total[fn])}` : ""}`;
        fillControls(
            toolbar,
            element("h2", { class: "subject" }, functionName(scene.functions[fn])),
            element(
                "span",
                { class: "soft number" },
                app.isComparison ? `${figures} in 1` : figures,
            ),
            element("span", { class: "spacer" }),
            files.length > 1 &&
                picker(
                    "File",
                    files.map((id) => [`${id}`, model.files[id].split("/").pop() || "No file"]),
                    `${file}`,
                    chooseFile,
                ),
            button(
                "Next hot line",
                () => (state.code === "assembly" ? assembly : source).stepByHeat(1),
                { title: "Go to the next line by weight (n)" },
            ),
            element(
                "span",
                { class: "segments" },
                ...Object.entries(MODES).map(([code, title]) =>
                    toggle(title, code === state.code, () => app.update({ code })),
                ),
            ),
        );
        source.element.hidden = state.code === "assembly";
        assembly.element.hidden = state.code === "source";
        if (!source.element.hidden && isNewSource(scene, fn, file))
            app.track(() => loadSource(fn, file));
        else source.showLine(state.line);
        if (!assembly.element.hidden && isNewAssembly(scene, fn)) app.track(() => loadAssembly(fn));
        else assembly.showLine(state.line);
    }

    const panes = element("div", { class: "panes" }, source.element, assembly.element);
    return { element: element("div", { class: "column" }, toolbar, panes), show };
}
