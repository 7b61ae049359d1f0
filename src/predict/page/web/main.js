// Puts the page about a model together, and draws a part anew when the reader picks a class.

/** @param {Evidence} evidence */
function scoresSection({ scores, table }) {
    const figures = Object.entries(scores)
        .filter(([name, value]) => name !== "rows" && !Array.isArray(value))
        .map(([name, value]) => element(
            "li", {}, element("b", {}, formatScore(/** @type {number | null} */ (value))), name));
    return section("scores", `Scores on ${counted(scores.rows, "row")} of ${table}`,
                   element("ul", { class: "figures" }, ...figures));
}

/** @param {Model} model */
function leaderboardSection({ members, metric, score }) {
    const ranked = [...members].sort(
        (a, b) => (a.quantile || 0) - (b.quantile || 0) || b.weight - a.weight);
    const name = (/** @type {ModelMember} */ { member, level, quantile }) =>
        member.replace(/,/g, ", ") + (level > 0 ? " (stacked)" : "") +
        (quantile ? " (scored by pinball loss)" : "");
    return section("leaderboard", "Leaderboard", table(ranked, [
        { title: "Member", show: name },
        numberColumn(metric, member => member.score, formatScore),
        numberColumn("Weight", member => member.weight,
                     weight => meter(Number(weight), formatRatio(weight))),
    ]), note(score === null ? "No rows were held out in training."
        : `On the rows held out in training, where the ensemble has ${formatScore(score)}.`));
}

/** @param {Evidence} evidence */
function classView(evidence) {
    const { classes } = evidence.model, view = element("div");
    const list = element("select", {},
                         ...evidence.curves.map((_, k) => element("option", {}, classes[k])));
    const show = () => view.replaceChildren(curvesSection(evidence, list.selectedIndex),
                                            effectsSection(evidence, list.selectedIndex));
    list.selectedIndex = classes.length === 2 ? 1 : 0;
    list.addEventListener("change", show);
    show();
    return [element("label", { class: "chooser" }, "Class ", list), view];
}

function start() {
    /** @type {Evidence} */
    const evidence = JSON.parse(String(document.querySelector("script.evidence")?.textContent));
    const { model, scores } = evidence;
    const subject =
        `A ${model.task} model of “${model.target}”, trained on ${counted(model.rows, "row")}`;
    document.title = `${model.target} · Covey model`;
    document.querySelector("main")?.replaceChildren(
        element("header", {}, element("h1", {}, "Covey model"), element("p", {}, subject)),
        scoresSection(evidence),
        element("div", { class: "pair" }, leaderboardSection(model), importancesSection(model)),
        ...scores.confusion
            ? [...classView(evidence), confusionSection(model.classes, scores.confusion)]
            : [residualsSection(evidence),
               scores.quantiles ? quantilesSection(scores.quantiles) : "",
               effectsSection(evidence, 0)]);
}

start();
