// Predicted against real task times, on logarithmic axes.

const TASKS_HEIGHT = 280, DOT_REACH = 10;

/** @param {Scene} scene @param {number} i */
function keptTaskPeriod({ run: { tasks: { kept } } }, i) {
    return { from: kept.end[i] - kept.real[i], until: kept.end[i] };
}

/** @param {Scene} scene @param {number} i */
function explainKeptTask(scene, i) {
    const { overview, tasks: { kept } } = scene.run;
    return [`rank ${kept.rank[i]} · ${nodeOf(scene, kept.rank[i])}`, ...nameTask(overview, kept, i),
            timingInWords(keptTaskPeriod(scene, i), kept.predicted[i])];
}

/** @param {Scene} scene @param {number} i */
function showTask(scene, i) {
    scene.browse.go({ place: scene.leaves[scene.run.tasks.kept.rank[i]].key,
                      period: periodAround(keptTaskPeriod(scene, i), scene.length),
                      task: { run: scene.index, index: i } });
}

/** @param {Scene} scene @param {number[]} shown indices of kept tasks */
function tasksChart(scene, shown) {
    const { rank, predicted, real } = scene.run.tasks.kept, height = TASKS_HEIGHT;
    const isOutlier = (/** @type {number} */ i) => scene.run.ranks.isOutlier[rank[i]];
    const powers = [...predicted, ...real].map(Math.log10);
    const low = powers.reduce((a, b) => Math.min(a, b)) - 0.2;
    const high = powers.reduce((a, b) => Math.max(a, b)) + 0.2;
    const share = (/** @type {number} */ seconds) => (Math.log10(seconds) - low) / (high - low);
    const ticks = multiplesWithin(Math.floor(low), high, Math.ceil((high - low) / 6))
        .flatMap(power => (high - low < 2.5 ? [1, 2, 5] : [1]).map(digit => digit * 10 ** power))
        .filter(seconds => share(seconds) >= 0 && share(seconds) <= 1);

    /** @param {Pen} pen @param {number} width */
    function drawGuides(pen, width) {
        pen.textAlign = "right";
        for (const seconds of ticks) {
            const y = Math.round(height * (1 - share(seconds)));
            pen.fillStyle = COLOURS.grid;
            pen.fillRect(0, y, width, 1);
            pen.fillRect(Math.round(width * share(seconds)), 0, 1, height);
            pen.fillStyle = COLOURS.muted;
            pen.fillText(formatSeconds(seconds), -6, y);
        }
        drawAxis(pen, width, height, ticks.map(one => [width * share(one), formatSeconds(one)]),
                 "predicted");
        pen.strokeStyle = COLOURS.muted;
        pen.stroke(new Path2D(`M0 ${height}L${width} 0`));
        pen.save();
        pen.rotate(-Math.PI / 2);
        pen.fillText("real", -height / 2, -60);
        pen.restore();
    }

    /** @param {Pen} pen @param {number} width */
    function draw(pen, width) {
        drawGuides(pen, width);
        pen.globalAlpha = 0.7;
        for (const i of shown.sort((a, b) => isOutlier(a) - isOutlier(b))) {
            const shape = isOutlier(i) ? "m0-5l5 9h-10z" : "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0";
            const x = width * share(predicted[i]), y = height * (1 - share(real[i]));
            pen.fillStyle = isOutlier(i) ? COLOURS.alarm : COLOURS.plain;
            pen.fill(new Path2D(`M${x} ${y}${shape}`));
        }
    }

    /** @param {number} width @returns {Spot[]} */
    const spots = width => shown.map(i => ({
        x: width * share(predicted[i]), y: height * (1 - share(real[i])), width: 0, height: 0,
        explain: () => explainKeptTask(scene, i),
        link: { aim: "find it in the timeline", follow: () => showTask(scene, i) },
    }));

    return chart({ label: "Real against predicted task times", left: () => 70, height, draw,
                   strips: [{ top: 0, height, spots }], reach: DOT_REACH });
}

/** @param {Scene} scene */
function tasksSection(scene) {
    const { tasks } = scene.run, ranks = new Set(scene.place.ranks);
    if (tasks.count === 0)
        return "";
    const shown = [...tasks.kept.rank.keys()].filter(i => ranks.has(tasks.kept.rank[i]));
    const summary = note(
        `Of the job's ${counted(tasks.count, "task")}, ` +
        `${formatShare(tasks.withinDouble / tasks.count)} were within a factor of 2 of their ` +
        `prediction. Together they took ${formatSeconds(tasks.realSeconds)}, against ` +
        `${formatSeconds(tasks.predictedSeconds)} predicted. Triangles ran on outliers. ` +
        "Each task leads to its place in the timeline.",
        tasks.kept.rank.length < tasks.count ? " Overlapping tasks are left out." : "");
    return section("tasks", "Predicted and real task times",
                   shown.length ? tasksChart(scene, shown).canvas : note("None to show here."),
                   summary);
}
