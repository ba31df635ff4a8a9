// Shows each hot line's share in the editor: a tint, a figure after the code, a mark in the ruler.
import * as vscode from "vscode";
import { describe, shareOf } from "./report.js";
import { baseName } from "./sources.js";

/**
 * @typedef {import("./report.js").Report} Report
 * @typedef {import("./report.js").HotLine} HotLine
 * @typedef {import("./sources.js").SourceFinder} SourceFinder
 */

const LEVELS = [
    { leastShare: 0.2, opacity: 0.3 },
    { leastShare: 0.05, opacity: 0.18 },
    { leastShare: 0.01, opacity: 0.09 },
    { leastShare: 0, opacity: 0 },
];

/**
 * The report's lines that lie in a document, by number. Several functions may share one.
 * @param {vscode.TextDocument} document @param {Report} report @param {SourceFinder} finder
 */
async function linesIn(document, report, finder) {
    /** @type {Map<number, HotLine[]>} */
    const found = new Map();
    for (const line of report.hotspots.flatMap((hotspot) => hotspot.lines)) {
        if (baseName(line.source.path || line.source.file) !== baseName(document.uri.path))
            continue;
        const uri = await finder.find(line.source);
        if (uri?.toString() === document.uri.toString() && line.number <= document.lineCount) {
            found.set(line.number, [...(found.get(line.number) ?? []), line]);
        }
    }
    return found;
}

export class LineMarks {
    #types = LEVELS.map(({ opacity }) =>
        vscode.window.createTextEditorDecorationType({
            isWholeLine: true,
            backgroundColor: `rgba(255, 100, 0, ${opacity})`,
            overviewRulerColor: `rgba(255, 100, 0, ${3 * opacity})`,
            overviewRulerLane: vscode.OverviewRulerLane.Right,
            after: { margin: "0 0 0 2em", color: new vscode.ThemeColor("descriptionForeground") },
        }),
    );
    #turn = 0;

    /** @param {Report | undefined} report @param {SourceFinder} finder */
    async show(report, finder) {
        const turn = ++this.#turn;
        for (const editor of vscode.window.visibleTextEditors) {
            const levels = report
                ? this.#decorations(
                      editor.document,
                      report,
                      await linesIn(editor.document, report, finder),
                  )
                : [];
            if (turn !== this.#turn) return;
            for (const [level, type] of this.#types.entries()) {
                editor.setDecorations(type, levels[level] ?? []);
            }
        }
    }

    /**
     * @param {vscode.TextDocument} document @param {Report} report
     * @param {Map<number, HotLine[]>} linesByNumber
     */
    #decorations(document, report, linesByNumber) {
        /** @type {vscode.DecorationOptions[][]} */
        const levels = LEVELS.map(() => []);
        for (const [number, lines] of linesByNumber) {
            const self = lines.reduce((sum, line) => sum + line.self, 0);
            const level = LEVELS.findIndex(({ leastShare }) => shareOf(report, self) >= leastShare);
            const { end } = document.lineAt(number - 1).range;
            const parts = lines.map(
                (line) => `${describe(report, line.self)} in ${line.owner.fullName}`,
            );
            levels[level].push({
                range: new vscode.Range(end, end),
                // As code, in which nothing is a link. A name cannot end the block from mid-line.
                hoverMessage: parts.map((part) =>
                    new vscode.MarkdownString().appendCodeblock(part.replace(/\s/g, " "), "text"),
                ),
                renderOptions: { after: { contentText: describe(report, self) } },
            });
        }
        return levels;
    }

    dispose() {
        for (const type of this.#types) type.dispose();
    }
}
