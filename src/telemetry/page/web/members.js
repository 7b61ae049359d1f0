// What the job made: its members' scores and weights, and the rest of its summary.

/** @param {Overview} overview */
function membersSection({ members, summary }) {
    if (!Array.isArray(members) || members.length === 0)
        return "";
    const metric = String(summary.metric || "score");
    const heaviestFirst = [...members].sort((a, b) => b.weight - a.weight);
    /** @type {TableColumn<Member>[]} */
    const columns = [
        { title: "Member", show: member => String(member.member) },
        numberColumn(metric, member => member.score, formatScore),
        numberColumn("Weight", member => member.weight,
                     weight => meter(Number(weight), formatRatio(weight))),
        numberColumn("Time to fit", member => member.seconds, formatSeconds),
    ];
    const ensemble = typeof summary.score === "number"
        ? `The ensemble's ${metric} on held-out rows is ${formatScore(summary.score)}.`
        : "No rows were held out to score the ensemble.";
    return section("members", "Members", table(heaviestFirst, columns), note(ensemble));
}

/** @param {Overview} overview */
function summarySection({ summary, output, spanCount }) {
    const facts = Object.entries({ output, spans: spanCount, ...summary });
    return section("summary", "The job's summary", element("dl", {}, ...facts.map(([key, value]) =>
        element("div", {}, element("dt", {}, key.replace(/_/g, " ")),
                element("dd", {}, value === null ? UNAVAILABLE : String(value))))));
}
