// Numbers in words. What was not measured is never shown as 0.

const UNAVAILABLE = "n/a";
const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/**
 * @param {(value: number) => string} format
 * @returns {(value: number | null) => string}
 */
function ifMeasured(format) {
    return value => value !== null && Number.isFinite(value) ? format(value) : UNAVAILABLE;
}

/** @param {number} value @param {number} base @param {string[]} units */
function scaled(value, base, units) {
    let power = 0;
    while (power < units.length - 1 && Math.abs(value) >= base ** (power + 1))
        power++;
    return THREE_DIGITS.format(value / base ** power) + units[power];
}

const formatInteger = ifMeasured(value => Math.round(value).toLocaleString("en"));
const formatCount = ifMeasured(value => scaled(value, 1000, ["", " k", " M", " G", " T", " P"]));
const formatBytes =
    ifMeasured(value => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]));
const formatFactor = ifMeasured(value => `${value.toFixed(value < 10 ? 2 : 0)}×`);
// As in the words of a finding.
const formatRoughFactor =
    ifMeasured(value => `${value < 9.95 ? (Math.round(10 * value) / 10).toFixed(1)
                                        : value.toFixed(0)}×`);
const formatRatio = ifMeasured(value => value.toFixed(2));
const formatShare = ifMeasured(value => `${Math.round(100 * value)}%`);
const formatScore = ifMeasured(value => Math.abs(value) >= 1e4 && Math.abs(value) < 1e15
    ? formatInteger(value) : value.toPrecision(5));
const formatPercent = ifMeasured(value => `${THREE_DIGITS.format(+(100 * value).toFixed(2))}%`);
const formatAmount = ifMeasured(value => Math.abs(value) >= 1e3 && Math.abs(value) < 1e15
    ? formatInteger(value) : String(+value.toPrecision(5)));
const formatCost = ifMeasured(value => `${value.toFixed(value > 0 && value < 10 ? 1 : 0)} s`);
const formatSeconds = ifMeasured(value => {
    if (value >= 7200)
        return `${THREE_DIGITS.format(value / 3600)} h`;
    return value >= 1 || value === 0 ? `${THREE_DIGITS.format(value)} s`
                                     : scaled(value * 1e6, 1000, [" µs", " ms"]);
});

/**
 * A moment, with the digits that it takes to tell it from one a `step` later.
 * @param {number} seconds @param {number} step
 */
function formatMoment(seconds, step) {
    return `${seconds.toFixed(clamp(Math.ceil(-Math.log10(step)), 0, 9))} s`;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
    return `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
    return Math.min(Math.max(value, low), high);
}
