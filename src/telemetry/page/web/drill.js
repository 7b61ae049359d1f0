// The way from the job down to a rank, and a table of the parts of the place that is shown.

const LEVEL_TITLES = { job: "Job", switch: "Switch", node: "Node", rank: "Rank" };
const FULL_METER_FACTOR = 5;
const PASSED_OVER_NOTE = " A rank was not waited for if others did some of its work sooner, " +
                         "which happens to healthy ones too.";

/** @param {Run} run @param {Place} place */
function busyShare({ ranks, overview }, place) {
    const available = sumOver(place, ranks.threads) * overview.seconds;
    return Math.min(1, sumOver(place, ranks.busy) / available);
}

/** @param {Scene[]} scenes of which one at least has the place that is asked for */
function breadcrumbs(scenes) {
    const scene = scenes.find(hasPlace) || scenes[0];
    const steps = lineage(scene.place).map(place =>
        button(place.name, () => visit(scene, place),
               place === scene.place ? { "aria-current": "location" } : {}));
    return element("nav", { "aria-label": "Part of the job" }, ...steps, searchBox(scenes));
}

/**
 * Those with outliers come first, the slowest on top.
 * @param {Scene} scene
 */
function partsByConcern({ run: { ranks }, place }) {
    const concern = (/** @type {Place} */ part) => maxOver(part, ranks.isOutlier) *
        Math.max(1, maxOver(part, ranks.compute) || 1, maxOver(part, ranks.transfer) || 1);
    return partsOf(place).map(part => ({ part, concern: concern(part) }))
        .sort((a, b) => b.concern - a.concern).map(({ part }) => part);
}

/** @param {Scene} scene @returns {TableColumn<Place>} */
function placeColumn(scene) {
    const levels = new Set(partsOf(scene.place).map(part => LEVEL_TITLES[part.level]));
    return { title: [...levels].join(" or "),
             show: part => button(part.name, () => visit(scene, part), { class: "link" }) };
}

/**
 * A backup may beat a healthy rank, so not being waited for is no cause for alarm.
 * @param {Run} run @param {Place} place
 */
function placeState({ ranks }, place) {
    /** @param {Column} column @param {string} state */
    function inState(column, state) {
        const count = sumOver(place, column);
        return count ? [place.level === "rank" ? state : `${formatInteger(count)} ${state}`] : [];
    }

    const faults = [...inState(ranks.isOutlier, "outlying"), ...inState(ranks.lost, "lost")]
        .map(state => element("b", { class: "alarming" }, state));
    const states = [...faults.length ? faults : ["normal"],
                    ...inState(ranks.passedOver, "not waited for")];
    return element("span", {}, ...states.flatMap(state => [", ", state]).slice(1));
}

/**
 * The figures of the findings themselves, which cover less time than the other columns.
 * @param {Run} run @returns {TableColumn<Place>[]} none if no finding has a factor
 */
function slowStretchColumns(run) {
    const slow = run.overview.findings.filter(finding => finding.factor !== null)
        .sort((a, b) => Number(a.factor) - Number(b.factor));
    const slowest = new Float64Array(run.overview.rankCount).fill(NaN); // an index of `slow`
    slow.forEach((finding, i) => blamedRanks(finding).forEach(rank => slowest[rank] = i));
    /** @param {Place} part @returns {Finding | undefined} */
    const findingOf = part => slow[maxOver(part, slowest)];

    /** @param {Finding} finding */
    function describe(finding) {
        const { from, until } = findingPeriod(run, finding);
        const factor = `${formatRoughFactor(finding.factor)} ${finding.cause}`.trim();
        return element("span", { class: "stretch" }, element("b", { class: "alarming" }, factor),
                       element("small", {}, ` from ${formatCost(from)} to ${formatCost(until)}`));
    }

    return slow.length === 0 ? [] : [{
        title: "While slow",
        value: part => findingOf(part)?.factor ?? NaN,
        show: part => {
            const finding = findingOf(part);
            return finding ? describe(finding) : "";
        },
    }];
}

/** @param {Scene} scene */
function placesSection(scene) {
    const { run } = scene, { ranks } = run;
    /** @param {string} title @param {Column} column @returns {TableColumn<Place>} */
    const slowness = (title, column) => ({
        title,
        value: part => maxOver(part, column),
        show: part => {
            const factor = maxOver(part, column);
            return meter(factor / FULL_METER_FACTOR, formatFactor(factor),
                         factor >= 1.5 && maxOver(part, ranks.isOutlier) > 0);
        },
    });
    /** @type {TableColumn<Place>[]} */
    const columns = [
        placeColumn(scene),
        { title: "State", show: part => placeState(run, part) },
        ...slowStretchColumns(run),
        slowness("Compute, whole run", ranks.compute),
        slowness("Transfer, whole run", ranks.transfer),
        numberColumn("Ranks", part => part.ranks.length, formatInteger),
        numberColumn("Threads", part => sumOver(part, ranks.threads), formatInteger),
        numberColumn("Cores a rank", part => maxOver(part, ranks.cores), formatInteger),
        numberColumn("Busy", part => busyShare(run, part), formatShare),
        numberColumn("Idle", part => sumOver(part, ranks.idle), formatSeconds),
        numberColumn("Waited for a core", part => sumOver(part, ranks.runnable), formatSeconds),
        numberColumn("Moved", part => sumOver(part, ranks.bytes), formatBytes),
        numberColumn("Peak memory", part => maxOver(part, ranks.peakBytes), formatBytes),
    ];
    return section("places", "Switches, nodes and ranks", table(partsByConcern(scene), columns),
                   note("Compute and transfer are the slowest rank's time for a unit of work, " +
                        "over the baseline. A finding's factor covers only its slow stretch. ",
                        scene.run.overview.calls ? "Idle is the time in MPI, but for its files. "
                            : "Idle is the time before each piece of work. ",
                        "Times are summed over threads, and memory is that of the largest rank.",
                        sumOver(scene.place, ranks.passedOver) ? PASSED_OVER_NOTE : ""));
}
