// What the job made: its members' scores and weights, and the rest of its summary.

/**
 * Its settings may be long, so they come second and wrap.
 * @param {Member} member @param {Overview["summary"]} summary
 */
function memberName({ member, level, shard, quantile }, summary) {
    const [kind, ...settings] = String(member).split(/(?<=[:,])/);
    const tags = [level ? "stacked" : "", shardInWords(summary, shard),
                  quantile ? `quantile ${quantile}` : ""];
    return element("span", { class: "member" }, element("b", {}, kind),
                   ...settings.flatMap(setting => [element("wbr"), setting]),
                   ...tags.filter(Boolean).flatMap(tag => [" ", element("mark", {}, tag)]));
}

/** @param {Overview} overview */
function membersSection({ members, summary }) {
    if (!Array.isArray(members) || members.length === 0)
        return "";
    const metric = String(summary.metric || "score");
    const heaviestFirst = [...members].sort((a, b) => b.weight - a.weight);
    /** @type {TableColumn<Member>[]} */
    const columns = [
        { title: "Member", show: member => memberName(member, summary) },
        numberColumn(metric, member => member.score, formatScore),
        numberColumn("Weight", member => member.weight,
                     weight => meter(Number(weight), formatRatio(weight))),
        numberColumn("Time to fit", member => member.seconds, formatSeconds),
    ];
    const ensemble = typeof summary.score === "number"
        ? `The ensemble's ${metric} on held-out rows is ${formatScore(summary.score)}.`
        : "No rows were held out to score the ensemble.";
    const stacking = members.some(member => member.level)
        ? " Stacked members learn from the outputs of others, which may so matter without a weight."
        : "";
    return section("members", "Members", table(heaviestFirst, columns), note(ensemble, stacking));
}

/** @param {Overview} overview */
function summarySection({ summary, output, spanCount }) {
    const facts = Object.entries({ output, spans: spanCount, ...summary });
    return section("summary", "The job's summary", element("dl", {}, ...facts.map(([key, value]) =>
        element("div", {}, element("dt", {}, key.replace(/_/g, " ")),
                element("dd", {}, value === null ? UNAVAILABLE : String(value))))));
}
