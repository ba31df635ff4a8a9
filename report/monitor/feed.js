/** Talks to the monitor. Samples are numbered, so a dropped connection loses none that it keeps. */

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} title
 * @property {string} unit
 * @property {string | null} subjectKind
 * @property {string} absence
 * @property {boolean} hasTotal
 *
 * @typedef {{text: string, metric: string, threshold: number}} Trigger
 *
 * @typedef {object} About
 * @property {string} host
 * @property {number} cores
 * @property {number} memory
 * @property {number} interval in ms, like all times that the monitor sends
 * @property {Metric[]} metrics
 * @property {Trigger[]} triggers
 *
 * @typedef {{time: number, reason: string, path: string | null, failure: string | null}} Capture
 * @typedef {{before: number, after: number, limit: number, captures: Capture[]}} Recorder
 *
 * @typedef {object} Page
 * @property {number} first
 * @property {number} next
 * @property {boolean} more
 * @property {number[]} times
 * @property {{metric: string, subject: string, values: (number | null)[]}[]} series
 * @property {Recorder} [recorder]
 *
 * @typedef {(trouble: string) => void} TroubleListener "" when all is well again
 */

const TIMEOUT_MS = 10_000;
const RETRY_MS = 1000;
const POLL_MS = { least: 100, most: 500 };

/** @param {number} ms */
function sleep(ms) {
    return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * Tries until there is an answer.
 * @param {string} path
 * @param {TroubleListener} onTrouble
 */
export async function insist(path, onTrouble) {
    for (;;) {
        try {
            const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
            if (response.status === 403) {
                onTrouble("The monitor was restarted. Open the new URL that prof printed.");
                return await new Promise(() => {});
            }
            const answer = await response.json();
            onTrouble("");
            return answer;
        } catch {
            onTrouble("The monitor does not answer. Trying again…");
            await sleep(RETRY_MS);
        }
    }
}

/**
 * @param {About} about
 * @param {(page: Page) => void} onPage
 * @param {TroubleListener} onTrouble
 */
export async function follow(about, onPage, onTrouble) {
    const pause = Math.min(Math.max(about.interval / 2, POLL_MS.least), POLL_MS.most);
    for (let next = 0; ; ) {
        /** @type {Page} */
        const page = await insist(`samples?from=${next}`, onTrouble);
        next = page.next;
        onPage(page);
        if (!page.more) await sleep(pause);
    }
}

/** @returns {Promise<Recorder>} */
export async function requestCapture() {
    const response = await fetch("capture", { method: "POST" });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
}
