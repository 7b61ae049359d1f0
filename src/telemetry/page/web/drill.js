// The way from the job down to a rank, and a table of the parts of the place that is shown.

const LEVEL_TITLES = { job: "Job", switch: "Switch", node: "Node", rank: "Rank" };
const FULL_METER_FACTOR = 5;

/** @param {Run} run @param {Place} place */
function busyShare({ ranks, overview }, place) {
    const available = sumOver(place, ranks.threads) * overview.seconds;
    return Math.min(1, sumOver(place, ranks.busy) / available);
}

/** @param {Scene} scene */
function breadcrumbs(scene) {
    const steps = lineage(scene.place).map(place =>
        button(place.name, () => scene.visit(place),
               place === scene.place ? { "aria-current": "location" } : {}));
    const search = element("input", { type: "search", placeholder: "Go to rank, node or switch",
                                      "aria-label": "Go to rank, node or switch" });
    search.addEventListener("input", () => search.setCustomValidity(""));
    search.addEventListener("keydown", event => {
        if (event.key !== "Enter")
            return;
        event.preventDefault();
        const found = findPlace(lineage(scene.place)[0], search.value.trim());
        search.setCustomValidity(found ? "" : "This job has no such rank, node or switch.");
        if (found)
            scene.visit(found);
        else
            search.reportValidity();
    });
    return element("nav", { "aria-label": "Part of the job" }, ...steps, search);
}

/** @param {Place} within @param {string} name @returns {Place | undefined} */
function findPlace(within, name) {
    if (within.name === name || within.name === `rank ${name}`)
        return within;
    for (const child of within.children) {
        const found = findPlace(child, name);
        if (found)
            return found;
    }
    return undefined;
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
             show: part => button(part.name, () => scene.visit(part), { class: "link" }) };
}

/** @param {Run} run @param {Place} place */
function placeState({ ranks }, place) {
    /** @type {[Column, string][]} */
    const states = [[ranks.isOutlier, "outlying"], [ranks.lost, "lost"],
                    [ranks.passedOver, "not waited for"]];
    const words = states.filter(([column]) => sumOver(place, column) > 0).map(([column, state]) =>
        place.level === "rank" ? state : `${formatInteger(sumOver(place, column))} ${state}`);
    return words.length ? element("b", { class: "alarming" }, words.join(", ")) : "normal";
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
        numberColumn("Ranks", part => part.ranks.length, formatInteger),
        numberColumn("Threads", part => sumOver(part, ranks.threads), formatInteger),
        numberColumn("Cores a rank", part => maxOver(part, ranks.cores), formatInteger),
        slowness("Compute", ranks.compute),
        slowness("Transfer", ranks.transfer),
        numberColumn("Busy", part => busyShare(run, part), formatShare),
        numberColumn("Waited", part => sumOver(part, ranks.wait), formatSeconds),
        numberColumn("Moved", part => sumOver(part, ranks.bytes), formatBytes),
        numberColumn("Peak memory", part => maxOver(part, ranks.peakBytes), formatBytes),
    ];
    return section("places", "Switches, nodes and ranks", table(partsByConcern(scene), columns),
                   note("Compute and transfer are the slowest rank's time for a unit of work, " +
                        "over the baseline. Waits are summed over threads. Memory is that of the " +
                        "largest rank."));
}
