// Finds the files that a report names: at their path, or else in the workspace.
import * as vscode from "vscode";

/** @typedef {import("./report.js").Source} Source */

/** @param {string} path */
export function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/** How many names two paths share at their ends. @param {string} a @param {string} b */
function sharedEnding(a, b) {
    const [first, second] = [a, b].map((path) => path.split("/").reverse());
    const differing = first.findIndex((name, index) => name !== second[index]);
    return differing < 0 ? first.length : differing;
}

/** @param {string} path */
async function fileAt(path) {
    // Two leading slashes would name another host on Windows.
    if (!/^\/[^/\\]/.test(path)) return undefined;
    const uri = vscode.Uri.file(path);
    try {
        return (await vscode.workspace.fs.stat(uri)).type & vscode.FileType.File ? uri : undefined;
    } catch {
        return undefined;
    }
}

/** The files that fit equally well. @param {Source} source */
async function search(source) {
    const recorded = await fileAt(source.path);
    if (recorded) return [recorded];
    const name = baseName(source.file);
    if (!name) return [];
    // Java, unlike Kotlin and Scala, keeps a class in the folders of its package.
    const least = source.isJava && name.endsWith(".java") ? source.file.split("/").length : 1;
    const namesakes = await vscode.workspace.findFiles(`**/${name.replace(/[^\w.-]/g, "*")}`);
    const fitting = namesakes.filter((uri) => sharedEnding(source.file, uri.path) >= least);
    const scores = fitting.map((uri) => sharedEnding(source.path || source.file, uri.path));
    const best = Math.max(...scores);
    return fitting.filter((_, index) => scores[index] === best);
}

export class SourceFinder {
    /** @type {Map<string, Promise<vscode.Uri[]>>} */
    #answers = new Map();

    /** @param {Source} source */
    #keyOf(source) {
        return JSON.stringify(source);
    }

    /** @param {Source} source */
    #candidates(source) {
        const answer = this.#answers.get(this.#keyOf(source)) ?? search(source);
        this.#answers.set(this.#keyOf(source), answer);
        return answer;
    }

    /** The file, unless there is none or a choice. @param {Source} source */
    async find(source) {
        const candidates = await this.#candidates(source);
        return candidates.length === 1 ? candidates[0] : undefined;
    }

    /**
     * The same, but looks again and lets the user choose. Null if there is no such file.
     * @param {Source} source
     */
    async ask(source) {
        if (!(await this.find(source))) this.#answers.delete(this.#keyOf(source));
        const candidates = await this.#candidates(source);
        if (candidates.length < 2) return candidates[0] ?? null;
        const picked = await vscode.window.showQuickPick(
            candidates.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), uri })),
            { placeHolder: "Several files fit. Which one was profiled?" },
        );
        if (picked) this.#answers.set(this.#keyOf(source), Promise.resolve([picked.uri]));
        return picked?.uri;
    }
}
