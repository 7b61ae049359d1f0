// The top of the page: the run, its verdict, and the findings with their cost.

const FINDINGS_AT_ONCE = 6;

/** @param {Finding} finding */
function blamedRanks(finding) {
    return finding.ranks.flatMap(range => typeof range === "number" ? [range]
        : Array.from({ length: range[1] - range[0] + 1 }, (_, i) => range[0] + i));
}

/** @param {Run} run @param {Finding} finding @returns {Period} */
function findingPeriod({ overview }, { from, until }) {
    return { from: from || 0, until: until || overview.seconds };
}

/** @param {Overview} overview */
function heading(overview) {
    const { path, slurmJob, slurmStep } = overview, facts = [path];
    if (slurmJob)
        facts.push(`Slurm job ${slurmJob}${slurmStep && "."}${slurmStep}`);
    if (overview.started)
        facts.push(new Date(overview.started * 1000).toUTCString());
    if (!overview.finished)
        facts.push("unfinished: still running, failed or killed");
    const title = `covey ${overview.job}${overview.calls ? ` of ${overview.output}` : ""}`;
    return element("header", {}, element("h1", {}, title),
                   note(facts.join(" · ")));
}

/** @param {Scene} scene */
function keyFigures({ run, job, leaves }) {
    const { overview, ranks } = run;
    const nodes = new Set(leaves.map(leaf => leaf.parent)).size;
    const figures = [
        [formatSeconds(overview.seconds), overview.finished ? "wall time" : "recorded so far"],
        [counted(overview.rankCount, "rank"), `on ${counted(nodes, "node")}`],
        [formatShare(busyShare(run, job)), "of thread time busy"],
        [formatSeconds(overview.balanceSaving), "to gain by perfect balance"],
        [formatBytes(maxOver(job, ranks.peakBytes)), "peak memory of a rank"],
    ];
    return element("ul", { class: "figures" }, ...figures.map(([value, meaning]) =>
        element("li", {}, element("b", {}, value), meaning)));
}

/** @param {Scene} scene @param {Finding} finding */
function findingCard(scene, finding) {
    const share = Number(finding.cost) / scene.run.overview.seconds;
    const cost = element("div", { class: "cost" }, element("b", {}, formatCost(finding.cost)),
                         finding.cost === null ? "cost" : `${formatShare(share)} of the run`);
    const words = element("div", {}, element("h3", {}, finding.kind.replace("_", " ")),
                          element("p", {}, ...withFlags(finding.text)));
    const card = element("li", { class: "finding" }, cost, words), ranks = blamedRanks(finding);
    const show = () => scene.browse.go({
        place: commonPlace(scene, ranks).key, task: null,
        period: periodAround(findingPeriod(scene.run, finding), scene.length),
    });
    if (ranks.length)
        card.append(button("Show", show, { "aria-label": `Show ${finding.location}` }));
    return card;
}

/** @param {Scene} scene */
function findingsSection(scene) {
    const { verdict, findings } = scene.run.overview;
    const list = element("ol");
    const more = button(`Show more of the ${formatInteger(findings.length)}`, extend);

    function extend() {
        const shown = list.children.length;
        for (const finding of findings.slice(shown, 4 * shown || FINDINGS_AT_ONCE))
            list.append(findingCard(scene, finding));
        more.hidden = list.children.length === findings.length;
    }

    extend();
    const made = section("findings", verdict, list, more, keyFigures(scene));
    made.classList.toggle("troubled", findings.length > 0);
    return made;
}
