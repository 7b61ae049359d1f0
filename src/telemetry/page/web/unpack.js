// Reverses ../packing.c.

/** @param {string} base64 */
async function inflate(base64) {
    const bytes = Uint8Array.from(atob(base64), character => character.charCodeAt(0));
    const packed = /** @type {ReadableStream} */ (new Response(bytes).body);
    const stream = packed.pipeThrough(new window.DecompressionStream("deflate"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Uint8Array} bytes */
function joinPlanes(bytes) {
    const planes = bytes[0], count = (bytes.length - 1) / planes;
    const numbers = new Float64Array(count), word = new DataView(new ArrayBuffer(8));
    for (let i = 0; i < count; i++) {
        for (let plane = 0; plane < planes; plane++)
            word.setUint8(plane, bytes[1 + plane * count + i]);
        numbers[i] = word.getFloat64(0);
    }
    return numbers;
}

/**
 * A copy of a parsed value in which every column is unpacked.
 * @param {any} value
 * @returns {Promise<any>}
 */
async function unpack(value) {
    if (value === null || typeof value !== "object")
        return value;
    if (value.packedNumbers)
        return joinPlanes(await inflate(value.packedNumbers));
    if (value.packedText)
        return new TextDecoder().decode(await inflate(value.packedText));
    const parts = await Promise.all(Object.values(value).map(unpack));
    return Array.isArray(value)
        ? parts : Object.fromEntries(Object.keys(value).map((key, i) => [key, parts[i]]));
}
