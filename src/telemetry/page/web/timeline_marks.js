// What a row of the timeline holds: its tasks, or else its bins.

// In the order of job_phase in span.h, so that a phase has one colour in every run. Those that meet
// in one command differ most, and none is the orange of blame or the grey of wasted work.
const PHASE_COLOURS = [
    "#e69f00", "#0072b2", "#009e73", "#5b4bc4", "#cc79a7", "#8fd9d0", "#1f3f7a", "#7a4a12",
    "#56b4e9", "#999933", "#1b2430", "#2f7df6", "#5fbf4a", "#0b5d3b", "#f0d94a", "#8e2a8b",
    "#d6204b", "#c9a27e", "#00767f", "#c3a6ff", "#6b1630", "#c6e58b", "#ff5fd2", "#ffb8b8",
];
const GOLDEN_ANGLE = 137.5;
const ENDINGS = ["", "cancelled", "failed", "unfinished"]; // span_ending of span.h
const SPAN_DONE = 0, SPAN_CONTINUES = 3;
const WASTED_COLOUR = "#a9b1bb", BLAME_COLOUR = "#f0742a";

/**
 * @typedef {object} Mark
 * @property {number} from
 * @property {number} until
 * @property {number} top as a share of the row, as is the next
 * @property {number} height
 * @property {string} colour
 * @property {number} opacity
 * @property {number | null} thread null for a silence or for bins
 * @property {() => string[]} explain
 */

/** @param {number} phase */
function phaseColour(phase) {
    return PHASE_COLOURS[phase] || `hsl(${phase * GOLDEN_ANGLE}deg 45% 55%)`;
}

/** @param {number} ending */
function isWasted(ending) {
    return ending !== SPAN_DONE && ending !== SPAN_CONTINUES;
}

/**
 * Null for a silence, which is no thread's and may overlap their work.
 * @param {Run} run @param {number} i
 */
function threadOf({ overview, timeline: { spans } }, i) {
    return overview.phases[spans.phase[i]] === "silent" ? null : spans.thread[i];
}

/**
 * Puts the spans that each task was cut into together again.
 * @param {Run} run @param {number[]} indices of one rank's spans
 */
function joinSpans(run, indices) {
    const { spans } = run.timeline, identity = [spans.phase, spans.family, spans.task];
    /** @type {number[][]} */
    const tasks = [];
    /** @type {Map<number | null, number[]>} */
    const unfinished = new Map(); // by thread
    for (const i of indices) {
        const thread = threadOf(run, i);
        let task = unfinished.get(thread) || [];
        if (!identity.every(column => column[task[0]] === column[i]))
            tasks.push(task = []);
        task.push(i);
        unfinished.set(thread, spans.ending[i] === SPAN_CONTINUES ? task : []);
    }
    return tasks;
}

/** @param {Run} run @param {number[]} task its spans @param {Period} period */
function explainTask({ timeline: { spans }, overview }, task, period) {
    const last = task[task.length - 1], round = spans.iteration[task[0]];
    const sum = (/** @type {Column} */ column) => task.reduce((total, i) => total + column[i], 0);
    const facts = [
        spans.thread[last] ? `thread ${spans.thread[last]}` : "main thread",
        `CPU time ${formatSeconds(sum(spans.cpuSeconds))}`,
        sum(spans.steps) > 1 ? counted(sum(spans.steps), "step")
            : round >= 0 ? `iteration ${round}` : "",
        spans.isBackup[last] ? "backup copy" : "", ENDINGS[spans.ending[last]],
    ];
    return [...nameTask(overview, spans, last), timingInWords(period, spans.predicted[last]),
            facts.filter(Boolean).join(", ")];
}

/**
 * Each thread has a lane, and silences lie on top.
 * @param {Run} run @param {number[]} indices @returns {Mark[]}
 */
function taskMarks(run, indices) {
    const { spans } = run.timeline;
    const lanes = [...new Set(indices.map(i => threadOf(run, i)))].filter(one => one !== null);
    lanes.sort((a, b) => Number(a) - Number(b));
    return joinSpans(run, indices).map(task => {
        const last = task[task.length - 1], thread = threadOf(run, last);
        const period = { from: spans.start[task[0]],
                         until: spans.start[last] + spans.seconds[last] };
        return {
            ...period, thread,
            top: thread === null ? 0.3 : lanes.indexOf(thread) / lanes.length,
            height: thread === null ? 0.4 : 1 / lanes.length,
            colour: isWasted(spans.ending[last]) ? WASTED_COLOUR : phaseColour(spans.phase[last]),
            opacity: spans.isBackup[last] ? 0.6 : 1,
            explain: () => explainTask(run, task, period),
        };
    }).sort((a, b) => Number(a.thread === null) - Number(b.thread === null));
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
                         colour: phaseColour(phase), opacity: 0.15 + 0.85 * busy, thread: null });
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
                                 : taskMarks(run, spansOfRow[row.index] || [])];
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
