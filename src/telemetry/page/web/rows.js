// The rows of the timeline and the heat maps: see ../rows.h.

/**
 * @typedef {{index: number, ranks: number[], isOutlier: boolean}} Row
 * @typedef {{row: Row, top: number, height: number}} Band where a row is drawn
 */

const ROWS_HEIGHT = 400, LABEL_HEIGHT = 13, OUTLIERS_SHARE = 0.5;

/** @param {Run} run */
function buildRows(run) {
    /** @type {Row[]} */
    const rows = [];
    run.ranks.row.forEach((index, rank) => {
        rows[index] = rows[index] || { index, ranks: [], isOutlier: run.ranks.isOutlier[rank] > 0 };
        rows[index].ranks.push(rank);
    });
    return rows;
}

/** @param {Scene} scene @param {Row} row */
function rowName(scene, { ranks }) {
    return ranks.length === 1 ? `rank ${ranks[0]} · ${nodeOf(scene, ranks[0])}`
                              : `${ranks.length} of ranks ${ranks[0]}–${ranks[ranks.length - 1]}`;
}

/**
 * Heights for when space is short. Each run of neighbouring outliers gets about the same room, so
 * a lone straggler stays as visible as the hundreds of ranks under a slow switch.
 * @param {Row[]} rows
 */
function crowdedHeights(rows) {
    /** @type {Row[][]} */
    const runs = [];
    rows.forEach((row, i) => {
        if (row.isOutlier && (i === 0 || !rows[i - 1].isOutlier))
            runs.push([]);
        if (row.isOutlier)
            runs[runs.length - 1].push(row);
    });
    const weight = (/** @type {Row[]} */ run) => 1 + Math.log2(run.length);
    const healthy = rows.filter(row => !row.isOutlier).length;
    const room = ROWS_HEIGHT * (healthy ? OUTLIERS_SHARE : 1);
    const unit = room / runs.reduce((sum, run) => sum + weight(run), 0);
    const raised = new Map(runs.flatMap(run =>
        run.map(row => [row, Math.min(LABEL_HEIGHT, unit * weight(run) / run.length)])));
    const rest = [...raised.values()].reduce((left, height) => left - height, ROWS_HEIGHT);
    return rows.map(row => raised.get(row) || Math.min(LABEL_HEIGHT, rest / healthy));
}

/**
 * Stacks the rows of the place that is shown.
 * @param {Scene} scene @param {number} tallest
 */
function stackRows(scene, tallest) {
    const indices = new Set(scene.place.ranks.map(rank => scene.run.ranks.row[rank]));
    const rows = [...indices].sort((a, b) => a - b).map(index => scene.rows[index]);
    const even = Math.min(tallest, ROWS_HEIGHT / rows.length);
    const heights = even >= LABEL_HEIGHT ? rows.map(() => even) : crowdedHeights(rows);
    let height = 0;
    const bands = rows.map((row, i) => {
        const band = { row, top: height, height: heights[i] };
        height += band.height;
        return band;
    });
    return { bands, height };
}

/**
 * Snaps bands to pixels, in the order in which to paint them. Each has at least one pixel, and an
 * outlier comes after its neighbours, which so can't cover it.
 * @param {Band[]} bands @returns {Band[]}
 */
function paintable(bands) {
    return bands.map(({ row, top, height }) => {
        const gap = height >= 8 ? 2 : 0, snapped = Math.round(top);
        return { row, top: snapped, height: Math.max(1, Math.round(top + height) - snapped - gap) };
    }).sort((a, b) => Number(a.row.isOutlier) - Number(b.row.isOutlier));
}

/** @param {Band[]} bands @param {number} y */
function bandAt(bands, y) {
    return bands.find(band => y >= band.top && y < band.top + band.height);
}

/**
 * Names as many rows as fit, outliers first.
 * @param {Pen} pen @param {Scene} scene @param {Band[]} bands
 */
function drawRowNames(pen, scene, bands) {
    /** @type {number[]} */
    const taken = [];
    pen.textAlign = "right";
    for (const isOutlier of [true, false]) {
        pen.fillStyle = isOutlier ? COLOURS.alarm : COLOURS.muted;
        pen.font = isOutlier ? `bold ${CHART_FONT}` : CHART_FONT;
        const named = bands.filter(band => band.row.isOutlier === isOutlier);
        for (const { row, top, height } of named.sort((a, b) => b.height - a.height)) {
            const y = top + height / 2, room = height < LABEL_HEIGHT ? 24 : LABEL_HEIGHT - 1;
            if (isOutlier)
                pen.fillRect(-5, top, 3, Math.max(1, height - 2));
            if (taken.every(other => Math.abs(other - y) >= room)) {
                taken.push(y);
                pen.fillText(shortened(pen, rowName(scene, row), ROW_NAMES_WIDTH - 12), -9, y);
            }
        }
    }
}

/**
 * Says so if some rows stand for several ranks.
 * @param {Band[]} bands
 */
function poolingNote(bands) {
    return bands.some(band => band.row.ranks.length > 1)
        ? " Healthy neighbours share a row here, and outliers are kept apart from them." : "";
}
