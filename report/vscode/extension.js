// Opens a hotspots report of prof, lists it, and leads from each row to its line.
import { open } from "node:fs/promises";
import * as vscode from "vscode";
import { LineMarks } from "./marks.js";
import { HOW_TO_MAKE, parseReport } from "./report.js";
import { baseName, SourceFinder } from "./sources.js";
import { HotspotTree } from "./tree.js";

/**
 * @typedef {import("./report.js").Report} Report
 * @typedef {import("./tree.js").Row} Row
 */

const MOST_FILES_OFFERED = 2000;
const MOST_HOTSPOTS_TRIED = 20;

/** A notification would turn `[text](command:...)` into a link. @param {string} text */
function warn(text) {
    vscode.window.showWarningMessage(text.replaceAll("](", "] ("));
}

/** @param {vscode.Uri} uri */
async function looksLikeReport(uri) {
    const file = await open(uri.fsPath).catch(() => undefined);
    const start = await file?.read({ buffer: Buffer.alloc(256) }).catch(() => undefined);
    await file?.close();
    return /<prof-report [^>]*report="hotspots"/.test(String(start?.buffer));
}

async function chooseReport() {
    /** @type {(vscode.QuickPickItem & {uri?: vscode.Uri})[]} */
    const items = [];
    for (const uri of await vscode.workspace.findFiles("**/*.xml", undefined, MOST_FILES_OFFERED)) {
        if (await looksLikeReport(uri)) {
            items.push({ label: vscode.workspace.asRelativePath(uri), uri });
        }
    }
    if (items.length > 0) {
        items.sort((a, b) => a.label.localeCompare(b.label));
        const picked = await vscode.window.showQuickPick([...items, { label: "Another file…" }], {
            placeHolder: "The report to open",
        });
        if (!picked || "uri" in picked) return picked?.uri;
    }
    return (await vscode.window.showOpenDialog({ filters: { "prof report": ["xml"] } }))?.[0];
}

/** @param {vscode.Uri} uri */
async function readReport(uri) {
    return parseReport(new TextDecoder().decode(await vscode.workspace.fs.readFile(uri)));
}

class Hotspots {
    /** @type {Report | undefined} */
    #report;
    /** @type {vscode.FileSystemWatcher | undefined} */
    #watcher;
    #finder = new SourceFinder();
    #marks = new LineMarks();
    #tree = new HotspotTree();
    #view = vscode.window.createTreeView("prof.hotspots", { treeDataProvider: this.#tree });

    /** @param {Report | undefined} report */
    async #show(report) {
        this.#report = report;
        this.#finder = new SourceFinder();
        this.#tree.show(report);
        this.#view.message = report?.hotspots.length === 0 ? "The report has no samples." : "";
        await vscode.commands.executeCommand("setContext", "prof.hasReport", Boolean(report));
        await this.markLines();
    }

    markLines() {
        return this.#marks.show(this.#report, this.#finder);
    }

    /** @param {unknown} given */
    async open(given) {
        const uri = given instanceof vscode.Uri ? given : await chooseReport();
        if (!uri) return;
        const name = baseName(uri.path);
        const report = await readReport(uri).catch((error) =>
            warn(`Cannot open ${name}: ${error.message}. Make a report with: ${HOW_TO_MAKE}`),
        );
        if (!report) return;
        this.#view.title = `${report.metric.replace(/[^\w.:-]/g, "")} in ${name}`;
        this.#watch(uri);
        await this.#show(report);
        await vscode.commands.executeCommand("prof.hotspots.focus");
        for (const hotspot of report.hotspots.slice(0, MOST_HOTSPOTS_TRIED)) {
            if (hotspot.lines.length > 0 && (await this.#finder.find(hotspot.lines[0].source))) {
                await this.#view.reveal(hotspot, { expand: true });
                return this.jump(hotspot);
            }
        }
    }

    /** A report that is written again replaces the one shown. @param {vscode.Uri} uri */
    #watch(uri) {
        this.#watcher?.dispose();
        const folder = new vscode.RelativePattern(vscode.Uri.joinPath(uri, ".."), "*");
        const watcher = vscode.workspace.createFileSystemWatcher(folder);
        /** @param {vscode.Uri} changed */
        const reload = async (changed) => {
            const report = changed.path === uri.path && (await readReport(uri).catch(() => false));
            if (typeof report === "object" && this.#watcher === watcher) await this.#show(report);
        };
        watcher.onDidCreate(reload);
        watcher.onDidChange(reload);
        this.#watcher = watcher;
    }

    /** @param {Row} row */
    async jump(row) {
        const line = "owner" in row ? row : row.lines.at(0);
        if (!line) return warn(`The report has no lines for ${"name" in row ? row.name : ""}.`);
        const uri = await this.#finder.ask(line.source);
        if (uri === null) warn(`${line.source.file} is not in the workspace. Add its folder.`);
        if (!uri) return;
        const editor = await vscode.window.showTextDocument(uri);
        if (line.number > editor.document.lineCount) {
            return warn(`${baseName(uri.path)} has no line ${line.number}: it is another version.`);
        }
        const { lineNumber, firstNonWhitespaceCharacterIndex } = editor.document.lineAt(
            line.number - 1,
        );
        const start = new vscode.Position(lineNumber, firstNonWhitespaceCharacterIndex);
        editor.selection = new vscode.Selection(start, start);
        editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
        await this.markLines();
    }

    close() {
        this.#watcher?.dispose();
        this.#watcher = undefined;
        return this.#show(undefined);
    }

    dispose() {
        this.#watcher?.dispose();
        this.#marks.dispose();
        this.#view.dispose();
    }
}

/** @param {vscode.ExtensionContext} context */
export function activate(context) {
    const hotspots = new Hotspots();
    context.subscriptions.push(
        hotspots,
        vscode.commands.registerCommand("prof.open", (uri) => hotspots.open(uri)),
        vscode.commands.registerCommand("prof.close", () => hotspots.close()),
        vscode.commands.registerCommand("prof.jump", (row) => hotspots.jump(row)),
        vscode.window.onDidChangeVisibleTextEditors(() => hotspots.markLines()),
    );
}
