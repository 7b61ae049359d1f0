// Where a regression errs.

const RESIDUAL_BARS = 31;

/** @param {number[]} errors */
function errorHistogram(errors) {
    const sizes = errors.map(Math.abs).sort((a, b) => a - b);
    const reach = sizes[Math.floor(0.99 * sizes.length)] || 1, step = 2 * reach / RESIDUAL_BARS;
    const points = Array.from({ length: RESIDUAL_BARS }, (_, i) => [(i + 0.5) * step - reach, 0]);
    for (const bar of errors.map(error => Math.floor((error + reach) / step)))
        points[clamp(bar, 0, RESIDUAL_BARS - 1)][1] += 1 / errors.length;
    return plot({
        label: "Distribution of the residuals", marks: ["bars"], points,
        x: { title: "true less predicted", format: formatAmount, range: [-reach, reach] },
        y: { title: "rows", format: formatPercent, range: [0, Math.max(...points.map(p => p[1]))] },
    });
}

/** @param {Evidence} evidence */
function residualsSection({ outcomes, scores }) {
    const pairs = Array.from({ length: outcomes.length / 2 },
                             (_, i) => [outcomes[2 * i + 1], outcomes[2 * i]]);
    const residuals = pairs.map(([predicted, truth]) => [predicted, truth - predicted]);
    const range = paddedRange(outcomes), x = { title: "predicted", format: formatAmount, range };
    return section("residuals", "Residuals", panels(
        panel("True against predicted", plot({
            label: "True against predicted values", marks: ["cloud"], points: pairs,
            x, y: { ...x, title: "true" }, guide: range.map(end => [end, end]),
        })),
        panel("By prediction", plot({
            label: "Residuals against predicted values", marks: ["cloud"], points: residuals,
            x, y: { title: "true less predicted", format: formatAmount },
            guide: range.map(end => [end, 0]),
        })),
        panel("How large they are", errorHistogram(residuals.map(point => point[1])))),
    note(pairs.length < scores.rows ? `A sample of ${counted(pairs.length, "row")}. ` : "",
         "The outermost bars include all larger residuals."));
}

/** @param {QuantileScore[]} quantiles */
function quantilesSection(quantiles) {
    return section("quantiles", "Quantiles", table(quantiles, [
        numberColumn("Quantile", each => each.quantile, formatPercent),
        numberColumn("Rows at or below", each => each.covered, formatPercent),
        numberColumn("Pinball loss", each => each.pinball, formatScore),
    ]));
}
