// The timeline, and the ways to zoom and pan it.

const DEEPEST_ZOOM = 1e7, CLICK_PIXELS = 4, NARROWEST_PARTED_TASK = 4;

/**
 * @param {Pen} pen @param {Band} band @param {Mark[]} marks
 * @param {(seconds: number) => number} xOf
 */
function drawMarks(pen, band, marks, xOf) {
    for (const mark of marks) {
        const left = Math.round(xOf(mark.from)), width = Math.round(xOf(mark.until)) - left;
        const height = mark.height * band.height;
        pen.fillStyle = mark.colour;
        pen.globalAlpha = mark.opacity;
        pen.fillRect(left, band.top + mark.top * band.height, Math.max(1, width),
                     height - Number(mark.height < 1 && height > 4));
    }
    pen.globalAlpha = 1;
}

/**
 * Parts a lane's tasks with a line, unless they are so narrow that it would hide them.
 * @param {Pen} pen @param {Band} band @param {Mark[]} marks
 * @param {(seconds: number) => number} xOf
 */
function drawTaskEnds(pen, band, marks, xOf) {
    /** @type {Map<number, number>} */
    const beginnings = new Map(); // of the task that each lane is in
    pen.fillStyle = COLOURS.blank;
    for (const { from, until, top, height, endsTask } of marks) {
        const left = beginnings.get(top) || xOf(from), right = Math.round(xOf(until));
        if (endsTask && right - left > NARROWEST_PARTED_TASK)
            pen.fillRect(right - 1, band.top + top * band.height, 1, height * band.height);
        if (endsTask)
            beginnings.delete(top);
        else
            beginnings.set(top, left);
    }
}

/** @param {Scene} scene @param {Band[]} bands @param {number} height */
function timelineChart(scene, bands, height) {
    const { period, run } = scene, marks = marksByRow(run, bands), blame = blameByRow(scene);

    /** @param {Pen} pen @param {number} width */
    function draw(pen, width) {
        const scale = width / (period.until - period.from), step = roundStep(90 / scale);
        const xOf = (/** @type {number} */ seconds) => (seconds - period.from) * scale;
        const boundedX = (/** @type {number} */ seconds) => clamp(xOf(seconds), -2, width + 2);
        drawRowNames(pen, scene, bands);
        drawAxis(pen, width, height, multiplesWithin(period.from, period.until, step).map(
            moment => [xOf(moment), formatMoment(moment, step)]), "time since the job began");
        pen.rect(0, 0, width, height + 1);
        pen.clip();
        for (const band of paintable(bands)) {
            pen.fillStyle = COLOURS.blank;
            pen.fillRect(0, band.top, width, band.height);
            drawMarks(pen, band, marks.get(band.row) || [], boundedX);
            drawTaskEnds(pen, band, marks.get(band.row) || [], boundedX);
            const thickness = clamp(Math.round(band.height * 0.4), 1, 6);
            // On a thin row the bar is all there is, so the work must show through it.
            pen.fillStyle = band.height > thickness ? BLAME_COLOUR : `${BLAME_COLOUR}a0`;
            for (const { from, until } of blame[band.row.index]) {
                const left = boundedX(from || 0), right = boundedX(until || run.overview.seconds);
                pen.fillRect(left, band.top + band.height - thickness, right - left, thickness);
            }
        }
    }

    /** @param {number} x @param {number} y @param {number} width */
    function explain(x, y, width) {
        const band = bandAt(bands, y), pixel = (period.until - period.from) / width;
        if (!band)
            return [];
        const moment = period.from + x * pixel, depth = (y - band.top) / band.height;
        const mark = (marks.get(band.row) || []).filter(one =>
            one.from <= moment + pixel && moment <= one.until + pixel &&
            one.top <= depth && depth <= one.top + one.height).pop();
        return [rowName(scene, band.row), ...(mark ? mark.explain() : ["no work recorded"])];
    }

    const label = "Timeline. Plus and minus zoom, the arrows pan, and 0 shows all.";
    return chart({ label, left: ROW_NAMES_WIDTH, height, draw, explain });
}

/** @param {Scene} scene @param {() => void} changed */
function periodControl({ period, run }, changed) {
    const whole = run.overview.seconds || 1, length = () => period.until - period.from;
    return {
        /** @param {number} factor @param {number} pivot a share of the width, which stays put */
        zoom(factor, pivot = 0.5) {
            const wanted = clamp(length() / factor, whole / DEEPEST_ZOOM, whole);
            period.from = clamp(period.from + pivot * (length() - wanted), 0, whole - wanted);
            period.until = period.from + wanted;
            changed();
        },
        /** @param {number} share of the width */
        pan(share) {
            const shift = clamp(share * length(), -period.from, whole - period.until);
            period.from += shift;
            period.until += shift;
            changed();
        },
    };
}

/**
 * @param {ReturnType<typeof chart>} drawn @param {ReturnType<typeof periodControl>} control
 * @param {(y: number) => void} clicked
 */
function listenToTimeline({ canvas, locate, width }, { zoom, pan }, clicked) {
    /** @type {Record<string, () => void>} */
    const keys = { "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), 0: () => zoom(0),
                   ArrowLeft: () => pan(-0.2), ArrowRight: () => pan(0.2) };
    let pressedAt = 0, lastAt = 0;
    canvas.tabIndex = 0;
    canvas.addEventListener("keydown", event => {
        if (event.key in keys && !event.ctrlKey && !event.metaKey && !event.altKey) {
            event.preventDefault();
            keys[event.key]();
        }
    });
    canvas.addEventListener("wheel", event => {
        if (event.ctrlKey || event.metaKey) {
            event.preventDefault();
            zoom(2 ** clamp(-event.deltaY / 100, -1, 1), clamp(locate(event).x / width(), 0, 1));
        }
    }, { passive: false });
    canvas.addEventListener("pointerdown", event => {
        pressedAt = lastAt = event.clientX;
        canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", event => {
        if (canvas.hasPointerCapture(event.pointerId))
            pan((lastAt - event.clientX) / width());
        lastAt = event.clientX;
    });
    canvas.addEventListener("click", event => {
        if (Math.abs(event.clientX - pressedAt) < CLICK_PIXELS)
            clicked(locate(event).y);
    });
}

/** @param {Run} run */
function timelineLegend({ overview, byPhase, timeline }) {
    /** @type {[string, string][]} */
    const entries = overview.phases.filter((_, phase) => byPhase[phase].spans > 0)
        .map(name => [phaseColour(name), name]);
    if (timeline.spans.ending.some(ending => ENDINGS[ending]))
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
    const { period, run, place } = scene;
    const lanes = (maxOver(place, run.ranks.threads) || 1) + 1;
    const { bands, height } = stackRows(scene, Math.max(32, 12 * lanes));
    const drawn = timelineChart(scene, bands, height), shown = element("output");
    const control = periodControl(scene, () => {
        const step = (period.until - period.from) / 100;
        shown.value = `${formatMoment(period.from, step)} to ${formatMoment(period.until, step)}`;
        drawn.redraw();
    });
    control.pan(0);
    listenToTimeline(drawn, control, y => {
        const band = bandAt(bands, y);
        if (band)
            scene.visit(commonPlace(scene, band.row.ranks));
    });
    const tools = element("div", { class: "tools" }, timelineLegend(run), shown,
                          button("Zoom in", () => control.zoom(2)),
                          button("Zoom out", () => control.zoom(0.5)),
                          button("Show all", () => control.zoom(0)));
    return section("timeline", "Timeline", tools, drawn.canvas,
                   note("Ctrl and the wheel zoom, dragging pans, and a click opens a row. Keys: " +
                        `+, −, 0 and the arrows.${poolingNote(bands)}`));
}
