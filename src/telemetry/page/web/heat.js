// A map of rank by iteration for each phase, in which a straggler that moves leaves a trail.

// Lightness falls steadily, so the scale needs no colour vision.
/** @type {[below: number, colour: string, label: string][]} */
const HEAT_STEPS = [
    [1.25, "#dbe7f0", "under 1.25×"], [1.5, "#f6d9a0", "to 1.5×"], [2, "#f4a950", "to 2×"],
    [3, "#dd6b20", "to 3×"], [5, "#a8320f", "to 5×"], [Infinity, "#54150a", "more"],
];

/** @param {number} factor */
function heatColour(factor) {
    const step = HEAT_STEPS.find(([below]) => factor < below);
    return step ? step[1] : "#fff";
}

/** @param {Scene} scene @param {HeatMap} map @param {Band[]} bands @param {number} height */
function heatChart(scene, map, bands, height) {
    const { columns, firstIteration, iterationsPerColumn, factors } = map;

    /** @param {Pen} pen @param {number} width @param {number} left */
    function draw(pen, width, left) {
        const edge = (/** @type {number} */ column) => Math.round(column * width / columns);
        for (const band of paintable(bands)) {
            for (let column = 0; column < columns; column++) {
                pen.fillStyle = heatColour(factors[band.row.index * columns + column]);
                pen.fillRect(edge(column), band.top, edge(column + 1) - edge(column), band.height);
            }
        }
        const count = columns * iterationsPerColumn;
        const step = Math.max(1, roundStep(count * 70 / width));
        drawRowNames(pen, scene, bands, left);
        drawAxis(pen, width, height,
                 multiplesWithin(firstIteration, firstIteration + count - 1, step).map(
                     one => [(one - firstIteration + 0.5) * width / count, formatInteger(one)]),
                 "iteration");
    }

    /** @param {Row} row @param {number} column */
    function explain(row, column) {
        const first = firstIteration + column * iterationsPerColumn;
        const factor = factors[row.index * columns + column];
        return [iterationsPerColumn === 1 ? `iteration ${first}`
                    : `iterations ${first} to ${first + iterationsPerColumn - 1}`,
                Number.isNaN(factor) ? "no span" : `${formatFactor(factor)} the baseline`];
    }

    const strips = rowStrips(scene, bands, ({ row, top, height }, width) =>
        Array.from({ length: columns }, (_, column) => ({
            x: column * width / columns, y: top, width: width / columns, height,
            explain: () => explain(row, column),
        })));
    const label = `Heat map of ${scene.run.overview.phases[map.phase]}, by rank and iteration`;
    return chart({ label, left: rowNamesWidth, height, draw, strips, reach: 0 }).canvas;
}

/** @param {Scene} scene */
function heatSection(scene) {
    const { overview } = scene.run, { bands, height } = stackRows(scene, 22);
    const heatMaps = scene.run.heatMaps.filter(map => map.factors.some(Number.isFinite));
    if (heatMaps.length === 0)
        return "";
    const scale = legend(HEAT_STEPS.map(([, colour, label]) => [colour, label]));
    const maps = heatMaps.flatMap(map => [
        element("h3", {}, overview.phases[map.phase], element("small", {}, map.balanceSaving
            ? ` perfect balance would save ${formatSeconds(map.balanceSaving)}` : "")),
        heatChart(scene, map, bands, height),
    ]);
    const unit = overview.calls ? "an iteration" : "a unit of work";
    return section("heat", `Time for ${unit}, by rank and iteration`, scale, ...maps,
                   note("Times are multiples of the baseline, which the fastest quartile sets",
                        overview.calls ? ", or in MPI the median. " : ". ",
                        `White has no span to compare.${poolingNote(bands)}`));
}
