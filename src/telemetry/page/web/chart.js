// A canvas that fits its box and stays sharp, and what charts draw alike.

/** @typedef {CanvasRenderingContext2D} Pen */

const COLOURS = { ink: "#1b2430", muted: "#566270", grid: "#e3e7ec", blank: "#f3f5f7",
                  plain: "#0072b2", alarm: "#b8430a" };
const CHART_FONT = "12px system-ui, sans-serif";
const MARGIN = { top: 8, right: 20, bottom: 40 };

/**
 * Coordinates count from the top left corner of the plot, within the margins.
 * @typedef {object} ChartPlan
 * @property {string} label for those who can't see it
 * @property {(canvasWidth: number) => number} left the margin there
 * @property {number} height
 * @property {(pen: Pen, width: number, left: number) => void} draw
 * @property {Strip[]} strips from the top down
 * @property {number} reach how far the pointer may be from a spot
 */

/** @param {ChartPlan} plan */
function chart(plan) {
    const fullHeight = Math.ceil(plan.height) + MARGIN.top + MARGIN.bottom;
    const canvas = element("canvas", { role: "application", tabindex: "0",
                                       "aria-label": `${plan.label}. The arrows give details.`,
                                       style: `height: ${fullHeight}px` });

    /** @returns {Box} the plot, in the window */
    function plotBox() {
        const { x, y, width } = canvas.getBoundingClientRect(), left = plan.left(width);
        return { x: x + left, y: y + MARGIN.top, width: Math.max(1, width - left - MARGIN.right),
                 height: plan.height };
    }

    function redraw() {
        const left = plan.left(canvas.getBoundingClientRect().width);
        canvas.width = canvas.clientWidth * devicePixelRatio;
        canvas.height = fullHeight * devicePixelRatio;
        const pen = /** @type {Pen} */ (canvas.getContext("2d"));
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.translate(left, MARGIN.top);
        pen.font = CHART_FONT;
        pen.textBaseline = "middle";
        plan.draw(pen, plotBox().width, left);
        hideDetailsOf(canvas);
    }

    offerDetails({ canvas, plotBox, strips: plan.strips, reach: plan.reach });
    new ResizeObserver(redraw).observe(canvas);
    return { canvas, redraw, plotBox };
}

/**
 * 1, 2 or 5 times a power of ten.
 * @param {number} least
 */
function roundStep(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find(digit => digit * power >= least) || 10);
}

/** @param {number} from @param {number} until @param {number} step */
function multiplesWithin(from, until, step) {
    const first = Math.ceil(from / step), count = Math.floor(until / step) - first + 1;
    return Array.from({ length: count }, (_, i) => (first + i) * step);
}

/**
 * @param {Pen} pen @param {number} width @param {number} y
 * @param {[x: number, label: string][]} ticks @param {string} title
 */
function drawAxis(pen, width, y, ticks, title) {
    pen.font = CHART_FONT;
    pen.fillStyle = COLOURS.muted;
    pen.textAlign = "center";
    for (const [x, label] of ticks) {
        pen.fillRect(Math.round(x), y, 1, 4);
        pen.fillText(label, x, y + 14);
    }
    pen.fillText(title, width / 2, y + 31);
}

/** @param {Pen} pen @param {string} text @param {number} width */
function shortened(pen, text, width) {
    const kept = [...text];
    while (kept.length > 1 && pen.measureText(kept.join("")).width > width)
        kept.splice(-2, 2, "…");
    return kept.join("");
}
