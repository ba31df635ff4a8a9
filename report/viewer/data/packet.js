/** Reads what packet.c writes: a JSON header, and named columns of varints. */

const HEADER_START = Uint32Array.BYTES_PER_ELEMENT;

export class Packet {
    /** @type {Map<string, Uint8Array>} */
    #columns = new Map();

    /** @param {ArrayBuffer} buffer */
    constructor(buffer) {
        const headerSize = new DataView(buffer).getUint32(0, true);
        const text = new TextDecoder().decode(new Uint8Array(buffer, HEADER_START, headerSize));
        /** @type {Record<string, any>} */
        this.header = JSON.parse(text);
        let offset = HEADER_START + headerSize;
        for (const [name, size] of this.header.columns) {
            this.#columns.set(name, new Uint8Array(buffer, offset, size));
            offset += size;
        }
    }

    /** @param {string} name */
    has(name) {
        return this.#columns.has(name);
    }

    /** @param {string} name */
    #bytes(name) {
        const bytes = this.#columns.get(name);
        if (!bytes) throw new Error(`The data lack the column ${name}.`);
        return bytes;
    }

    /** @param {string} name */
    text(name) {
        return this.has(name) ? new TextDecoder().decode(this.#bytes(name)) : null;
    }

    /** @param {string} name */
    numbers(name) {
        const bytes = this.#bytes(name);
        const values = new Float64Array(bytes.length);
        let count = 0;
        for (let i = 0; i < bytes.length; count++) {
            let byte = bytes[i++];
            let value = byte & 127;
            for (let scale = 128; byte > 127; scale *= 128) {
                byte = bytes[i++];
                value += (byte & 127) * scale;
            }
            values[count] = value;
        }
        return values.subarray(0, count);
    }

    /**
     * A column of numbers below 2 ** 31, which take half the room and no floating point.
     * @param {string} name
     */
    ids(name) {
        const bytes = this.#bytes(name);
        const values = new Int32Array(bytes.length);
        let count = 0;
        for (let i = 0; i < bytes.length; count++) {
            let byte = bytes[i++];
            let value = byte & 127;
            for (let shift = 7; byte > 127; shift += 7) {
                byte = bytes[i++];
                value |= (byte & 127) << shift;
            }
            values[count] = value;
        }
        return values.subarray(0, count);
    }

    /**
     * As `steps()`, for ids.
     * @param {string} name
     */
    idSteps(name) {
        const values = this.ids(name);
        for (let i = 0, value = 0; i < values.length; i++) {
            value += values[i] & 1 ? -(values[i] >>> 1) : values[i] >>> 1;
            values[i] = value;
        }
        return values;
    }

    /**
     * A column that holds each value's difference from the one before.
     * @param {string} name
     */
    steps(name) {
        const values = this.numbers(name);
        let value = 0;
        for (let i = 0; i < values.length; i++) {
            const size = Math.floor(values[i] / 2);
            value += values[i] === 2 * size ? size : -size;
            values[i] = value;
        }
        return values;
    }
}
