// What a row of the timeline holds: its spans, or else its bins.

// After the palettes of Okabe and Ito and of Paul Tol, which colour-blind readers can tell apart.
// Phases that share a colour belong to different commands.
/** @type {Record<string, string>} */
const PHASE_COLOURS = {
    read: "#e69f00", fit: "#0072b2", combine: "#009e73", predict: "#0072b2", write: "#cc79a7",
    encode: "#56b4e9", multiply: "#0072b2", decode: "#009e73", gradient: "#56b4e9",
    probe: "#999933", silent: "#1b2430",
};
const ENDINGS = ["", "cancelled", "failed", ""], SPAN_CONTINUES = 3; // span_ending of span.h
const WASTED_COLOUR = "#a9b1bb", BLAME_COLOUR = "#f0742a";

/**
 * @typedef {object} Mark
 * @property {number} from
 * @property {number} until
 * @property {number} top as a share of the row, as is the next
 * @property {number} height
 * @property {string} colour
 * @property {number} opacity
 * @property {boolean} endsTask
 * @property {() => string[]} explain
 */

/** @param {string} phase */
function phaseColour(phase) {
    return PHASE_COLOURS[phase] || COLOURS.muted;
}

/** @param {Run} run @param {number} i */
function explainSpan({ timeline: { spans }, overview }, i) {
    const seconds = spans.seconds[i];
    const what = [overview.phases[spans.phase[i]],
                  spans.task[i] >= 0 ? `task ${spans.task[i]}` : "",
                  spans.iteration[i] >= 0 ? `iteration ${spans.iteration[i]}` : "",
                  spans.isBackup[i] ? "backup copy" : "", ENDINGS[spans.ending[i]]];
    return [what.filter(Boolean).join(", "),
            `${formatSeconds(seconds)} from ${formatMoment(spans.start[i], seconds / 10)}`,
            `${spans.thread[i] ? `thread ${spans.thread[i]}` : "main thread"}, ` +
                `CPU time ${formatSeconds(spans.cpuSeconds[i])}`];
}

/**
 * Each thread has a lane.
 * @param {Run} run @param {number[]} indices @returns {Mark[]}
 */
function spanMarks(run, indices) {
    const { spans } = run.timeline;
    const isSilence = (/** @type {number} */ i) => run.overview.phases[spans.phase[i]] === "silent";
    const threads = [...new Set(indices.filter(i => !isSilence(i)).map(i => spans.thread[i]))];
    threads.sort((a, b) => a - b);
    return indices.sort((a, b) => Number(isSilence(a)) - Number(isSilence(b))).map(i => ({
        from: spans.start[i],
        until: spans.start[i] + spans.seconds[i],
        top: isSilence(i) ? 0.3 : threads.indexOf(spans.thread[i]) / threads.length,
        height: isSilence(i) ? 0.4 : 1 / threads.length,
        colour: ENDINGS[spans.ending[i]] ? WASTED_COLOUR
                                         : phaseColour(run.overview.phases[spans.phase[i]]),
        opacity: spans.isBackup[i] ? 0.6 : 1,
        endsTask: spans.ending[i] !== SPAN_CONTINUES,
        explain: () => explainSpan(run, i),
    }));
}

/**
 * Equal neighbours are joined.
 * @param {Run} run @param {number} first @returns {Mark[]}
 */
function binMarks({ timeline: { bins, binCount }, overview }, first) {
    const marks = [], step = overview.seconds / binCount;
    for (let bin = 0, next = 1; bin < binCount; bin = next++) {
        const busy = bins.busy[first + bin], phase = bins.phase[first + bin];
        while (next < binCount && bins.busy[first + next] === busy &&
               bins.phase[first + next] === phase)
            next++;
        const name = overview.phases[phase];
        const explain = () => [`mostly ${name}, about ${formatShare(busy)} of the threads' time`,
                               `in bins of ${formatSeconds(step)}`];
        if (busy > 0)
            marks.push({ from: bin * step, until: next * step, top: 0, height: 1, explain,
                         colour: phaseColour(name), opacity: 0.15 + 0.85 * busy, endsTask: false });
    }
    return marks;
}

/** @param {Run} run @param {Band[]} bands */
function marksByRow(run, bands) {
    const { spans, binnedRows, binCount } = run.timeline;
    /** @type {number[][]} */
    const spansOfRow = [];
    spans.row.forEach((row, i) => (spansOfRow[row] = spansOfRow[row] || []).push(i));
    return new Map(bands.map(({ row }) => {
        const binned = binnedRows.indexOf(row.index);
        return [row, binned >= 0 ? binMarks(run, binned * binCount)
                                 : spanMarks(run, spansOfRow[row.index] || [])];
    }));
}

/** @param {Finding} finding */
function blamesSpeed(finding) {
    return /^(slow|frozen)_/.test(finding.kind);
}

/**
 * When findings blame each row of outliers.
 * @param {Scene} scene
 */
function blameByRow({ run, rows }) {
    /** @type {Finding[][]} */
    const blame = rows.map(() => []);
    for (const finding of run.overview.findings.filter(blamesSpeed))
        for (const row of new Set(blamedRanks(finding).map(rank => run.ranks.row[rank])))
            blame[row].push(finding);
    return blame;
}
