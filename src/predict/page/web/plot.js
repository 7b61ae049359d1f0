// Points on two linear axes, as a line, dots or bars.

const PLOT_HEIGHT = 200, PLOT_LEFT = 78, TICK_GAP = 12;

/**
 * @typedef {object} Axis
 * @property {string} title
 * @property {(value: number) => string} format
 * @property {number[]} [range] that of the points by default
 * @property {(least: number) => number} [step] between ticks
 */

/**
 * @typedef {object} PlotPlan
 * @property {string} label
 * @property {Axis} x
 * @property {Axis} y
 * @property {number[][]} points
 * @property {("line" | "dots" | "cloud" | "bars")[]} marks
 * @property {number[][]} [guide] the ends of a line to compare with
 * @property {(index: number) => string} [more] to say about a point
 */

/** @param {number[]} values */
function paddedRange(values) {
    const low = Math.min(...values), high = Math.max(...values);
    const margin = 0.04 * (high - low) || 0.04 * Math.abs(low) || 1;
    return [low - margin, high + margin];
}

/** @param {Axis} axis @param {number[]} values */
function scaleOf(axis, values) {
    const [low, high] = axis.range || paddedRange(values);
    return {
        share: (/** @type {number} */ value) => (value - low) / (high - low),
        ticks: (/** @type {number} */ most) =>
            multiplesWithin(low, high, (axis.step || roundStep)((high - low) / Math.max(most, 2))),
    };
}

/** @param {PlotPlan} plan */
function plot(plan) {
    const { points, marks } = plan, height = PLOT_HEIGHT;
    const across = scaleOf(plan.x, points.map(point => point[0]));
    const up = scaleOf(plan.y, points.map(point => point[1]));
    /** @param {number[]} point @param {number} width */
    const place = ([x, y], width) => [width * across.share(x), height * (1 - up.share(y))];
    /** @param {number[][]} some @param {number} width */
    const through = (some, width) => new Path2D(`M${some.map(p => place(p, width)).join("L")}`);

    /** @param {Pen} pen @param {number} width */
    function drawAxes(pen, width) {
        pen.textAlign = "right";
        for (const value of up.ticks(6)) {
            const y = Math.round(height * (1 - up.share(value)));
            pen.fillStyle = COLOURS.grid;
            pen.fillRect(0, y, width, 1);
            pen.fillStyle = COLOURS.muted;
            pen.fillText(plan.y.format(value), -6, y);
        }
        const widths = across.ticks(8).map(x => pen.measureText(plan.x.format(x)).width);
        const ticks = across.ticks(Math.min(width / (Math.max(0, ...widths) + TICK_GAP), 8));
        drawAxis(pen, width, height, ticks.map(x => [width * across.share(x), plan.x.format(x)]),
                 shortened(pen, plan.x.title, width));
        pen.save();
        pen.rotate(-Math.PI / 2);
        pen.fillText(shortened(pen, plan.y.title, height), -height / 2, 8 - PLOT_LEFT);
        pen.restore();
    }

    /** @param {Pen} pen @param {number} width */
    function draw(pen, width) {
        drawAxes(pen, width);
        pen.clip(new Path2D(`M-4 -4h${width + 8}v${height + 8}H-4z`));
        pen.strokeStyle = COLOURS.muted;
        if (plan.guide)
            pen.stroke(through(plan.guide, width));
        pen.strokeStyle = pen.fillStyle = COLOURS.plain;
        pen.lineWidth = 2;
        if (marks.includes("line"))
            pen.stroke(through(points, width));
        pen.globalAlpha = marks.includes("cloud") ? 0.35 : 1;
        const barWidth = 0.85 * width / points.length;
        for (const [x, y] of points.map(point => place(point, width))) {
            if (marks.includes("bars"))
                pen.fillRect(x - barWidth / 2, y, barWidth, height - y);
            if (marks.includes("dots") || marks.includes("cloud"))
                pen.fill(new Path2D(`M${x - 2.5} ${y}a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0`));
        }
    }

    /** @param {number} width @returns {Spot[]} */
    const spots = width => points.map((point, i) => {
        const [x, y] = place(point, width), bar = width / points.length;
        const box = marks.includes("bars") ? { x: x - bar / 2, y: 0, width: bar, height }
                                           : { x, y, width: 0, height: 0 };
        return { ...box, explain: () => [`${plan.x.title}: ${plan.x.format(point[0])}`,
                                         `${plan.y.title}: ${plan.y.format(point[1])}`,
                                         ...plan.more ? [plan.more(i)] : []] };
    });

    return chart({ label: plan.label, left: () => PLOT_LEFT, height, draw,
                   strips: [{ top: 0, height, spots }], reach: Infinity }).canvas;
}

/** @param {string} title @param {Content[]} children */
function panel(title, ...children) {
    return element("div", {}, element("h3", {}, title), ...children);
}

/** @param {Content[]} children */
function panels(...children) {
    return element("div", { class: "panels" }, ...children);
}
