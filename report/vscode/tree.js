// The list of hotspots, each with its lines below it. VS Code shows these labels as plain text.
import * as vscode from "vscode";
import { describe } from "./report.js";
import { baseName } from "./sources.js";

/**
 * @typedef {import("./report.js").Report} Report
 * @typedef {import("./report.js").Hotspot | import("./report.js").HotLine} Row
 */

/** @param {Row} row */
function nameOf(row) {
    if ("lines" in row) return row.name;
    const isElsewhere = row.source !== row.owner.source;
    return isElsewhere ? `${baseName(row.source.file)}:${row.number}` : `line ${row.number}`;
}

/** @implements {vscode.TreeDataProvider<Row>} */
export class HotspotTree {
    /** @type {Report | undefined} */
    #report;
    /** @type {vscode.EventEmitter<void>} */
    #changed = new vscode.EventEmitter();
    onDidChangeTreeData = this.#changed.event;

    /** @param {Report | undefined} report */
    show(report) {
        this.#report = report;
        this.#changed.fire();
    }

    /** @param {Row} [row] @returns {Row[]} */
    getChildren(row) {
        if (!row) return this.#report?.hotspots ?? [];
        return "lines" in row ? row.lines : [];
    }

    /** @param {Row} row */
    getParent(row) {
        return "owner" in row ? row.owner : undefined;
    }

    /** @param {Row} row */
    getTreeItem(row) {
        const [share, amount] = this.#report ? describe(this.#report, row.self).split(" · ") : [];
        // The share comes first, since a narrow side bar cuts the end off.
        const item = new vscode.TreeItem(`${share} ${nameOf(row)}`);
        item.description = amount;
        item.tooltip = "lines" in row ? `${row.fullName}\n${row.module}` : row.source.file;
        if ("lines" in row && row.lines.length > 0) {
            item.collapsibleState = vscode.TreeItemCollapsibleState.Collapsed;
        }
        item.command = { command: "prof.jump", title: "Go to the line", arguments: [row] };
        return item;
    }
}
