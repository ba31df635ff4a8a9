/**
 * Sums weights by key.
 * @template Key
 * @extends {Map<Key, number>}
 */
export class Tally extends Map {
    /**
     * @param {Key} key
     * @param {number} weight
     */
    add(key, weight) {
        if (weight) this.set(key, (this.get(key) ?? 0) + weight);
    }

    /** The keys and their sums, the heaviest first. */
    ranked() {
        return [...this].sort((a, b) => b[1] - a[1]);
    }
}
