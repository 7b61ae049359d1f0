// A canvas that fits its box, stays sharp, and explains what the pointer is on.

/** @typedef {CanvasRenderingContext2D} Pen */

const COLOURS = { ink: "#1b2430", muted: "#566270", grid: "#e3e7ec", blank: "#f3f5f7",
                  plain: "#0072b2", alarm: "#b8430a" };
const CHART_FONT = "12px system-ui, sans-serif";
const ROW_NAMES_WIDTH = 180, MARGIN = { top: 8, right: 24, bottom: 40 };

/**
 * Coordinates count from the top left corner of the plot, within the margins.
 * @typedef {object} ChartPlan
 * @property {string} label for those who can't see it
 * @property {number} left
 * @property {number} height
 * @property {(pen: Pen, width: number) => void} draw
 * @property {(x: number, y: number, width: number) => string[]} explain
 */

/** @param {string[]} lines @param {number} x @param {number} y */
function showTooltip(lines, x = 0, y = 0) {
    const tooltip = /** @type {HTMLElement} */ (document.getElementById("tooltip"));
    tooltip.hidden = lines.length === 0;
    tooltip.replaceChildren(...lines.map(line => element("div", {}, line)));
    tooltip.style.left = `${clamp(x + 14, 0, innerWidth - tooltip.offsetWidth - 24)}px`;
    tooltip.style.top = `${clamp(y + 14, 0, innerHeight - tooltip.offsetHeight - 8)}px`;
}

/** @param {ChartPlan} plan */
function chart(plan) {
    const fullHeight = Math.ceil(plan.height) + MARGIN.top + MARGIN.bottom;
    const canvas = element("canvas", { role: "img", "aria-label": plan.label,
                                       style: `height: ${fullHeight}px` });
    const width = () => Math.max(1, canvas.clientWidth - plan.left - MARGIN.right);

    /** @param {MouseEvent} event */
    function locate(event) {
        const box = canvas.getBoundingClientRect();
        return { x: event.clientX - box.left - plan.left, y: event.clientY - box.top - MARGIN.top };
    }

    function redraw() {
        canvas.width = canvas.clientWidth * devicePixelRatio;
        canvas.height = fullHeight * devicePixelRatio;
        const pen = /** @type {Pen} */ (canvas.getContext("2d"));
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.translate(plan.left, MARGIN.top);
        pen.font = CHART_FONT;
        pen.textBaseline = "middle";
        plan.draw(pen, width());
    }

    canvas.addEventListener("pointermove", event => {
        const { x, y } = locate(event);
        const isInside = x >= 0 && x < width() && !event.buttons;
        showTooltip(isInside ? plan.explain(x, y, width()) : [], event.clientX, event.clientY);
    });
    canvas.addEventListener("pointerleave", () => showTooltip([]));
    new ResizeObserver(redraw).observe(canvas);
    return { canvas, redraw, locate, width };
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
