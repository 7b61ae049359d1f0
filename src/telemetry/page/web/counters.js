// Where the time went by phase and by MPI call, and the counters by phase and by place.

const FULL_COVERAGE = 0.99;

/** @param {Run} run */
function usedPhases({ byPhase }) {
    return [...byPhase.keys()].filter(phase => byPhase[phase].spans > 0);
}

/** @param {Run} run @returns {TableColumn<number>} */
function phaseColumn(run) {
    return { title: "Phase", show: phase => run.overview.phases[phase] };
}

/** @param {Run} run */
function phasesSection(run) {
    const { byPhase } = run, longest = Math.max(...byPhase.map(total => total.seconds));
    /** @type {TableColumn<number>[]} */
    const columns = [
        phaseColumn(run),
        numberColumn("Time", phase => byPhase[phase].seconds,
                     seconds => meter(Number(seconds) / longest, formatSeconds(seconds))),
        numberColumn("In files", phase => byPhase[phase].ioSeconds, formatSeconds),
        numberColumn("Moved", phase => byPhase[phase].bytes, formatBytes),
        numberColumn("Spans", phase => byPhase[phase].spans, formatInteger),
    ];
    return section("phases", "Phases of the whole job", table(usedPhases(run), columns),
                   note("Times are summed over ranks and threads."));
}

/** @param {Overview} overview */
function callsSection({ calls }) {
    if (!calls)
        return "";
    const names = Object.keys(calls).sort((a, b) => calls[b].seconds - calls[a].seconds);
    /** @type {TableColumn<string>[]} */
    const columns = [
        { title: "Call", show: name => name },
        numberColumn("Time", name => calls[name].seconds, seconds =>
            meter(Number(seconds) / calls[names[0]].seconds, formatSeconds(seconds))),
        numberColumn("Calls", name => calls[name].calls, formatInteger),
        numberColumn("Moved", name => calls[name].bytes, formatBytes),
    ];
    return section("calls", "MPI calls of the whole job", table(names, columns),
                   note("A message's bytes count where it was sent."));
}

/** @param {Run} run */
function countersByPhase(run) {
    /** @param {Counter} counter @returns {TableColumn<number>} */
    const column = ({ name, byPhase }) => ({
        title: name,
        value: phase => Number(byPhase[phase].count),
        show: phase => {
            const { count, seconds } = byPhase[phase], share = seconds / run.byPhase[phase].seconds;
            const isPartial = count !== null && share < FULL_COVERAGE;
            return formatCount(count) + (isPartial ? ` in ${formatShare(share)} of it` : "");
        },
    });
    const ipc = (/** @type {number} */ phase) => run.byPhase[phase].ipc;
    return table(usedPhases(run), [phaseColumn(run), numberColumn("IPC", ipc, formatRatio),
                                   ...run.counters.map(column)]);
}

/** @param {Scene} scene */
function countersByPlace(scene) {
    const { ranks, counters } = scene.run;
    /** @type {TableColumn<Place>[]} */
    const columns = [
        placeColumn(scene),
        numberColumn("IPC", part => sumOver(part, ranks.instructions) / sumOver(part, ranks.cycles),
                     formatRatio),
        ...counters.map(({ name, byRank }) =>
            numberColumn(name, (/** @type {Place} */ part) => sumOver(part, byRank), formatCount)),
    ];
    return table(partsByConcern(scene), columns);
}

/** @param {Scene} scene */
function countersSection(scene) {
    if (scene.run.counters.length === 0)
        return "";
    return section("counters", "Counters", countersByPlace(scene),
                   element("h3", {}, "The whole job, by phase"), countersByPhase(scene.run),
                   note(`IPC is instructions per cycle. ${UNAVAILABLE} means that it could not ` +
                        "be counted there, as on most virtual machines."));
}
