// The rows of the timeline and the heat maps: see ../rows.h.

/**
 * @typedef {{index: number, ranks: number[], isOutlier: boolean}} Row
 * @typedef {{row: Row, top: number, height: number}} Band where a row is drawn
 */

const ROWS_HEIGHT = 400, LABEL_HEIGHT = 13, OUTLIERS_SHARE = 0.5;
const FULL_NAMES_WIDTH = 180, NUMBERS_WIDTH = 48, NARROW_CANVAS = 480;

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
 * A narrow chart has room only for the ranks' numbers.
 * @param {number} canvasWidth
 */
function rowNamesWidth(canvasWidth) {
    return canvasWidth < NARROW_CANVAS ? NUMBERS_WIDTH
                                       : Math.min(FULL_NAMES_WIDTH, Math.round(canvasWidth / 4));
}

/** @param {Row} row */
function rowNumber({ ranks }) {
    return ranks.length === 1 ? String(ranks[0]) : `${ranks[0]}+`;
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

/**
 * Every spot of a row names it, and leads to its place.
 * @param {Scene} scene @param {Band[]} bands @param {(band: Band, width: number) => Spot[]} spotsOf
 * @returns {Strip[]}
 */
function rowStrips(scene, bands, spotsOf) {
    return bands.map(band => {
        const place = commonPlace(scene, band.row.ranks), title = rowName(scene, band.row);
        const link = place === scene.place ? undefined
            : { aim: `open ${place.name}`, follow: () => visit(scene, place) };
        return { top: band.top, height: band.height, heading: { title, link },
                 spots: width => spotsOf(band, width) };
    });
}

/**
 * Names as many rows as fit, outliers first.
 * @param {Pen} pen @param {Scene} scene @param {Band[]} bands @param {number} left
 */
function drawRowNames(pen, scene, bands, left) {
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
                const name = left === NUMBERS_WIDTH ? rowNumber(row)
                    : shortened(pen, rowName(scene, row), left - 12);
                pen.fillText(name, -9, y, left - 9);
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
