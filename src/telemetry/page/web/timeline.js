// The timeline, and the ways to zoom and pan it.

const NARROWEST_PARTED_TASK = 4, MARK_REACH = 2, PAN_SHARE = 0.2;

/**
 * Tasks are parted by a gap, unless they are so narrow that it would hide them.
 * @param {Pen} pen @param {Band} band @param {Mark[]} marks
 * @param {(seconds: number) => number} xOf
 */
function drawMarks(pen, band, marks, xOf) {
    for (const mark of marks) {
        const left = Math.round(xOf(mark.from)), width = Math.round(xOf(mark.until)) - left;
        const height = mark.height * band.height;
        const gap = Number(mark.thread !== null && width > NARROWEST_PARTED_TASK);
        pen.fillStyle = mark.colour;
        pen.globalAlpha = mark.opacity;
        pen.fillRect(left, band.top + mark.top * band.height, Math.max(1, width - gap),
                     height - Number(mark.height < 1 && height > 4));
    }
    pen.globalAlpha = 1;
}

/**
 * @param {Pen} pen @param {Band} band @param {Period[]} periods
 * @param {(seconds: number) => number} xOf
 */
function drawBlame(pen, band, periods, xOf) {
    const thickness = clamp(Math.round(band.height * 0.4), 1, 6);
    // On a thin row the bar is all there is, so the work must show through it.
    pen.fillStyle = band.height > thickness ? BLAME_COLOUR : `${BLAME_COLOUR}a0`;
    for (const { from, until } of periods)
        pen.fillRect(xOf(from), band.top + band.height - thickness, xOf(until) - xOf(from),
                     thickness);
}

/**
 * The kept task of this run that the view marks, if any.
 * @param {Scene} scene
 */
function markedTask({ browse: { view: { task } }, index }) {
    return task?.run === index ? task.index : null;
}

/**
 * Frames its lane, or all of a row that is drawn in bins.
 * @param {Pen} pen @param {Scene} scene @param {Band} band @param {Mark[]} marks
 * @param {(seconds: number) => number} xOf
 */
function drawMarkedTask(pen, scene, band, marks, xOf) {
    const i = markedTask(scene), { kept } = scene.run.tasks;
    if (i === null || scene.run.ranks.row[kept.rank[i]] !== band.row.index)
        return;
    const { from, until } = keptTaskPeriod(scene, i);
    const lane = marks.find(mark => mark.thread === kept.thread[i]) || { top: 0, height: 1 };
    pen.strokeStyle = COLOURS.ink;
    pen.lineWidth = 2;
    pen.strokeRect(xOf(from), band.top + lane.top * band.height + 1, xOf(until) - xOf(from),
                   lane.height * band.height - 2);
}

/** @param {Scene} scene @param {Band[]} bands @param {number} height */
function timelineChart(scene, bands, height) {
    const { run } = scene, marks = marksByRow(run, bands), blame = blameByRow(scene);

    /** @param {Row} row */
    function visibleMarks(row) {
        const { from, until } = periodOf(scene);
        return (marks.get(row) || []).filter(mark => mark.until >= from && mark.from <= until);
    }

    /** @param {number} width @param {number} overhang beyond the plot, at most */
    function scaleTo(width, overhang) {
        const { from, until } = periodOf(scene);
        return (/** @type {number} */ seconds) =>
            clamp((seconds - from) / (until - from) * width, -overhang, width + overhang);
    }

    /** @param {Pen} pen @param {number} width @param {number} left */
    function draw(pen, width, left) {
        const { from, until } = periodOf(scene), xOf = scaleTo(width, 2);
        const step = roundStep((until - from) * Math.min(90 / width, 0.25));
        drawRowNames(pen, scene, bands, left);
        drawAxis(pen, width, height, multiplesWithin(from, until, step).map(
            moment => [xOf(moment), formatMoment(moment, step)]), "time since the job began");
        pen.rect(0, 0, width, height + 1);
        pen.clip();
        for (const band of paintable(bands)) {
            const shown = visibleMarks(band.row);
            pen.fillStyle = COLOURS.blank;
            pen.fillRect(0, band.top, xOf(run.overview.seconds), band.height);
            drawMarks(pen, band, shown, xOf);
            drawBlame(pen, band, blame[band.row.index].map(one => findingPeriod(run, one)), xOf);
            drawMarkedTask(pen, scene, band, shown, xOf);
        }
    }

    const strips = rowStrips(scene, bands, (band, width) => {
        const xOf = scaleTo(width, 0);
        return visibleMarks(band.row).map(({ from, until, top, height, explain }) => ({
            x: xOf(from), width: xOf(until) - xOf(from), explain,
            y: band.top + top * band.height, height: height * band.height,
        }));
    });
    const label = "Timeline. Plus and minus zoom, Shift and the arrows pan, and 0 shows all";
    return chart({ label, left: rowNamesWidth, height, draw, strips, reach: MARK_REACH });
}

/** @param {Scene} scene */
function periodControl(scene) {
    const { browse, length } = scene;
    return {
        /** @param {number} factor @param {number} pivot a share of the width, which stays put */
        zoom(factor, pivot = 0.5) {
            const { from, until } = periodOf(scene);
            const wanted = clamp((until - from) / factor, length / DEEPEST_ZOOM, length);
            browse.zoom(periodWithin(from + pivot * (until - from - wanted), wanted, length));
        },
        /** @param {number} share of the width */
        pan(share) {
            const { from, until } = periodOf(scene);
            browse.zoom(periodWithin(from + share * (until - from), until - from, length));
        },
    };
}

/** @param {ReturnType<typeof chart>} drawn @param {ReturnType<typeof periodControl>} control */
function listenToTimeline({ canvas, plotBox }, { zoom, pan }) {
    const zoomKeys = new Map([["+", 2], ["=", 2], ["-", 0.5], ["0", 0]]);
    const panKeys = new Map([["ArrowLeft", -PAN_SHARE], ["ArrowRight", PAN_SHARE]]);
    let lastAt = 0, isDragging = false;
    canvas.addEventListener("keydown", event => {
        const factor = zoomKeys.get(event.key), share = event.shiftKey && panKeys.get(event.key);
        if (event.ctrlKey || event.metaKey || event.altKey || (factor === undefined && !share))
            return;
        event.preventDefault();
        if (share)
            pan(share);
        else
            zoom(Number(factor));
    });
    canvas.addEventListener("wheel", event => {
        if (event.ctrlKey || event.metaKey) {
            const { x, width } = plotBox();
            event.preventDefault();
            zoom(2 ** clamp(-event.deltaY / 100, -1, 1), clamp((event.clientX - x) / width, 0, 1));
        }
    }, { passive: false });
    canvas.addEventListener("pointerdown", event => {
        [lastAt, isDragging] = [event.clientX, false];
        canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", event => {
        isDragging = canvas.hasPointerCapture(event.pointerId) &&
            (isDragging || Math.abs(event.clientX - lastAt) >= CLICK_PIXELS);
        if (isDragging) {
            pan((lastAt - event.clientX) / plotBox().width);
            lastAt = event.clientX;
        }
    });
}

/** @param {Run} run */
function timelineLegend(run) {
    const { overview, timeline } = run;
    /** @type {[string, string][]} */
    const entries = usedPhases(run).map(phase => [phaseColour(phase), overview.phases[phase]]);
    if (timeline.spans.ending.some(isWasted))
        entries.push([WASTED_COLOUR, "cancelled or failed"]);
    if (timeline.spans.isBackup.includes(1))
        entries.push([`${COLOURS.plain}99`, "backup copy"]);
    entries.push([COLOURS.blank, "idle"]);
    if (overview.findings.some(blamesSpeed))
        entries.push([`linear-gradient(#fff 55%, ${BLAME_COLOUR} 0)`, "found slow or frozen"]);
    return legend(entries);
}

/** @param {Scene} scene */
function timelineSection(scene) {
    const { run, place } = scene, marked = markedTask(scene);
    const lanes = (maxOver(place, run.ranks.threads) || 1) + 1;
    const { bands, height } = stackRows(scene, Math.max(32, 12 * lanes));
    const drawn = timelineChart(scene, bands, height), shown = element("output");
    const control = periodControl(scene);

    function tellPeriod() {
        const { from, until } = periodOf(scene), step = (until - from) / 100;
        shown.value = `${formatMoment(from, step)} to ${formatMoment(until, step)}`;
    }

    tellPeriod();
    scene.browse.zoomListeners.push(tellPeriod, drawn.redraw);
    listenToTimeline(drawn, control);
    const tools = element("div", { class: "tools" }, timelineLegend(run), shown, element(
        "span", { class: "buttons" }, button("Zoom in", () => control.zoom(2)),
        button("Zoom out", () => control.zoom(0.5)), button("Show all", () => control.zoom(0))));
    const caption = marked === null ? ""
        : element("p", { class: "marked" }, explainKeptTask(scene, marked).slice(1).join(" · "));
    return section("timeline", "Timeline", tools, drawn.canvas, caption,
                   note("Ctrl and the wheel zoom, dragging pans, and a click opens a row. Keys: " +
                        "+, − and 0 zoom, the arrows give details, and with Shift they pan." +
                        poolingNote(bands)));
}
