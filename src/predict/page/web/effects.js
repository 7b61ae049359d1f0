// What the model goes by: its features' importances, and the effect of the main ones.

const DAY_SECONDS = 86400;

/** @param {Model} model */
function importancesSection({ features }) {
    const ranked = [...features].sort((a, b) => b.importance - a.importance);
    return section("importances", "Importances", table(ranked, [
        { title: "Feature", show: feature => feature.name },
        { title: "Kind", show: feature => feature.kind },
        numberColumn("Share", feature => feature.importance,
                     share => meter(Number(share) / ranked[0].importance, formatPercent(share))),
    ]), note("What the members owed to each feature in training."));
}

/** @param {string} title @param {number[]} seconds @returns {Axis} */
function dateAxis(title, seconds) {
    const isShort = seconds[seconds.length - 1] - seconds[0] < 5 * DAY_SECONDS;
    const unit = isShort ? 60 : DAY_SECONDS;
    return {
        title, step: least => unit * Math.max(1, roundStep(1.2 * least / unit)),
        format: value => String(new Date(1000 * value).toJSON())
            .slice(isShort ? 5 : 0, isShort ? 16 : 10).replace("T", " "),
    };
}

/** @param {Effect} effect @param {number[]} means @param {Axis} y */
function effectView({ name, kind, cells }, means, y) {
    if (kind !== "category") {
        const values = cells.map(Number);
        const x = kind === "date" ? dateAxis(name, values) : { title: name, format: formatAmount };
        return plot({ label: `Effect of ${name}`, marks: ["line", "dots"], x, y,
                      points: values.map((value, i) => [value, means[i]]) });
    }
    const { share } = scaleOf(y, means);
    return table([...cells.keys()].sort((a, b) => means[b] - means[a]), [
        { title: "Level", show: i => String(cells[i]) },
        numberColumn(y.title, i => means[i],
                     mean => meter(share(Number(mean)), y.format(Number(mean)))),
    ]);
}

/** @param {Evidence} evidence @param {number} shown the class, or 0 */
function effectsSection({ model, effects }, shown) {
    if (effects.length === 0)
        return "";
    const means = effects.map(effect => effect.means.map(predictions => predictions[shown]));
    const classifies = model.task !== "regression", range = paddedRange(means.flat());
    const y = classifies ? { title: "probability", format: formatPercent, range }
                         : { title: "prediction", format: formatAmount, range };
    return section(
        "effects", `Effects on “${classifies ? model.classes[shown] : model.target}”`,
        note("The mean prediction if every row had this value, and its other columns stayed. " +
             "All share one scale. They show what the model does, and need not be causes."),
        panels(...effects.map((effect, i) => panel(effect.name, effectView(effect, means[i], y)))));
}
