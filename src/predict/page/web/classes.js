// How well a classifier ranks, whether its probabilities come true, and what it confuses.

const CALIBRATION_BANDS = 10, CONFUSED_CLASSES = 30, DIAGONAL = [[0, 0], [1, 1]];

/** @param {string} title @returns {Axis} */
function shareAxis(title) {
    return { title, format: formatPercent, range: [0, 1] };
}

/** @param {Threshold[]} thresholds */
function calibrationPlot(thresholds) {
    const bandOf = (/** @type {Threshold} */ [threshold]) =>
        Math.min(Math.floor(threshold * CALIBRATION_BANDS), CALIBRATION_BANDS - 1);
    const ends = thresholds.filter(
        (point, i) => i + 1 === thresholds.length || bandOf(thresholds[i + 1]) !== bandOf(point));
    const bands = ends.map((end, i) => end.map((sum, k) => sum - (i > 0 ? ends[i - 1][k] : 0)));
    return plot({
        label: "Calibration", marks: ["line", "dots"], guide: DIAGONAL,
        x: shareAxis("predicted probability"), y: shareAxis("came true"),
        points: bands.map(([, hits, misses, sum]) => [sum, hits].map(n => n / (hits + misses))),
        more: i => counted(bands[i][1] + bands[i][2], "row"),
    });
}

/** @param {Evidence} evidence @param {number} shown the class */
function curvesSection({ model, curves }, shown) {
    const thresholds = curves[shown], title = `Telling “${model.classes[shown]}” from the rest`;
    const [, allHits, allMisses] = thresholds[thresholds.length - 1];
    if (allHits === 0 || allMisses === 0)
        return section("curves", title, note("That takes rows of this class, and of others."));
    const more = (/** @type {number} */ i) =>
        `from a probability of ${formatPercent(i < 0 ? 1 : thresholds[i][0])}`;
    const usual = allHits / (allHits + allMisses);
    return section("curves", title, panels(
        panel("Calibration", calibrationPlot(thresholds),
              note("On the diagonal, probabilities can be taken at their word.")),
        panel("ROC curve", plot({
            label: "ROC curve", marks: ["line"], guide: DIAGONAL, more: i => more(i - 1),
            x: shareAxis("false alarms"), y: shareAxis("recall"),
            points: [[0, 0], ...thresholds.map(
                ([, hits, misses]) => [misses / allMisses, hits / allHits])],
        }), note("The diagonal is chance.")),
        panel("Precision and recall", plot({
            label: "Precision-recall curve", marks: ["line"], guide: [[0, usual], [1, usual]], more,
            x: shareAxis("recall"), y: shareAxis("precision"),
            points: thresholds.map(([, hits, misses]) => [hits / allHits, hits / (hits + misses)]),
        }), note(`The flat line is chance: ${formatPercent(usual)} of rows have this class.`))));
}

/** @param {string[]} classes @param {number[][]} confusion */
function confusionMatrix(classes, confusion) {
    const rows = confusion.map((counts, truth) => {
        const total = counts.reduce((a, b) => a + b) || 1;
        const cells = counts.map((count, decided) => {
            const colour = decided === truth ? "0 114 178" : "184 67 10";
            const style = `background: rgb(${colour} / ${0.45 * Math.sqrt(count / total)})`;
            return element("td", { style }, formatInteger(count));
        });
        return element("tr", {}, element("th", { class: "words" }, classes[truth]), ...cells);
    });
    const head = element("tr", {}, element("th", { class: "words" }, "true ↓, predicted →"),
                         ...classes.map(label => element("th", {}, label)));
    return element("div", { class: "table" }, element("table", {}, element("thead", {}, head),
                                                      element("tbody", {}, ...rows)));
}

/** @param {string[]} classes @param {number[][]} confusion */
function commonMistakes(classes, confusion) {
    const mistakes = confusion
        .flatMap((counts, truth) => counts.map((count, decided) => ({ truth, decided, count })))
        .filter(({ truth, decided, count }) => truth !== decided && count > 0);
    return table(mistakes.sort((a, b) => b.count - a.count), [
        { title: "True", show: mistake => classes[mistake.truth] },
        { title: "Predicted", show: mistake => classes[mistake.decided] },
        numberColumn("Rows", mistake => mistake.count, formatInteger),
    ]);
}

/** @param {string[]} classes @param {number[][]} confusion */
function confusionSection(classes, confusion) {
    return classes.length <= CONFUSED_CLASSES
        ? section("confusion", "Confusion matrix", confusionMatrix(classes, confusion))
        : section("confusion", "The most common mistakes", commonMistakes(classes, confusion));
}
