// What a task was and how long it took, in the same words on every chart.

/** @param {Overview["summary"]} summary @param {number | null | undefined} shard */
function shardInWords(summary, shard) {
    return Number(summary.shards) > 1 && typeof shard === "number" ? `shard ${shard}` : "";
}

/**
 * Stages of one name, such as the waves of a search, are numbered.
 * @param {Stage[]} stages @param {Stage} one
 */
function stageName(stages, one) {
    const namesakes = stages.filter(({ stage }) => stage === one.stage);
    return namesakes.length > 1 ? `${one.stage}, wave ${namesakes.indexOf(one) + 1}` : one.stage;
}

/**
 * Only the summary of a finished training knows stages, members and folds.
 * @param {Overview} overview @param {Table<"phase" | "family" | "task">} from @param {number} i
 */
function nameTask(overview, from, i) {
    const phase = overview.phases[from.phase[i]], family = from.family[i], task = from.task[i];
    const stages = Array.isArray(overview.stages) ? overview.stages : [];
    const stage = stages.find(one => one?.families?.[family]);
    const numbered = task >= 0 ? `${phase}, task ${task}` : phase;
    if (!stage)
        return [numbered];
    const [fold, shard] = phase === "fit" ? [stage.folds?.[task], stage.shards?.[task]] : [];
    const where = [`${stageName(stages, stage)}: ${numbered}`,
                   shardInWords(overview.summary, shard),
                   typeof fold === "number" ? `fold ${fold}` : ""];
    return [where.filter(Boolean).join(", "), String(stage.families[family]).replace(/,/g, ", ")];
}

/** @param {Period} period @param {number} predicted NaN if it was not */
function timingInWords({ from, until }, predicted) {
    const seconds = until - from;
    return `took ${formatSeconds(seconds)} from ${formatMoment(from, seconds / 10)}` +
        (predicted > 0 ? `, predicted ${formatSeconds(predicted)}` : "");
}
