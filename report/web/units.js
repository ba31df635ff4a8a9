/** Figures with units, for charts and their legends. Prefixes are decimal, as in -trigger. */

const PREFIXES = ["", "k", "M", "G", "T", "P"];

/**
 * Three significant digits, without trailing zeroes. NaN is a dash.
 * @param {number} value
 * @param {string} unit "%", "B", "B/s", "Hz", "/s" or ""
 */
export function formatValue(value, unit) {
    if (Number.isNaN(value)) return "–";
    if (unit === "%") return `${Number(value.toFixed(value < 10 ? 1 : 0))}%`;
    let step = 0;
    while (value >= 999.5 * 1000 ** step && step < PREFIXES.length - 1) step++;
    const digits = Number((value / 1000 ** step).toPrecision(3));
    const space = unit === "" || unit === "/s" ? "" : " ";
    return `${digits}${space}${PREFIXES[step]}${unit}`;
}

/**
 * The least round number that is at least `value` and has a round half.
 * @param {number} value
 */
export function roundUp(value) {
    const magnitude = 10 ** Math.floor(Math.log10(value));
    return magnitude * ([1, 2, 3, 4, 5, 6, 8].find((step) => step * magnitude >= value) ?? 10);
}
