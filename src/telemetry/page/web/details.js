// The details of what a chart shows, for mouse, touch and keyboard alike. A chart only says where
// its spots are.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{aim: string, follow: () => void}} Link whose aim completes "Click to"
 * @typedef {Box & {explain: () => string[], link?: Link}} Spot A dot has no size. Of two spots
 *     that overlap, the later wins.
 */

/**
 * A part of a chart that is as wide as the plot. Spots are asked for one strip at a time, since a
 * large chart has too many.
 * @typedef {object} Strip
 * @property {number} top
 * @property {number} height
 * @property {(width: number) => Spot[]} spots
 * @property {{title: string, link?: Link}} [heading] for all its spots, and the room between them
 */

/**
 * @typedef {{canvas: HTMLElement, plotBox: () => Box, strips: Strip[], reach: number}} Surface
 * @typedef {{surface: Surface, strip: Strip, spots: Spot[], index: number}} Choice of one of the
 *     strip's spots, or of the strip itself if the index is -1
 */

const CLICK_PIXELS = 6, FINGER_REACH = 12, SMALLEST_OUTLINE = 8;
const TOOLTIP_GAP = 12, WINDOW_MARGIN = 8;
const GESTURES = { mouse: "Click", touch: "Tap again", keys: "Press Enter" };
const TOOLTIP = element("div", { id: "tooltip", role: "status", hidden: "" });
const OUTLINE = element("div", { id: "outline", hidden: "" });

/** @type {Choice & {by: keyof GESTURES} | null} */
let chosen = null;

/** @param {Box} box */
function middleOf({ x, width }) {
    return x + width / 2;
}

/**
 * -1 if none is within reach.
 * @param {Spot[]} spots @param {{x: number, y: number}} point @param {number} reach
 */
function nearestSpot(spots, { x, y }, reach) {
    let nearest = -1;
    spots.forEach((spot, i) => {
        const distance = Math.hypot(clamp(x, spot.x, spot.x + spot.width) - x,
                                    clamp(y, spot.y, spot.y + spot.height) - y);
        if (distance <= reach)
            [nearest, reach] = [i, distance];
    });
    return nearest;
}

/**
 * @param {Surface} surface @param {Strip} strip @param {{x: number, y: number}} point
 * @param {number} reach @returns {Choice | null}
 */
function chooseIn(surface, strip, point, reach) {
    const spots = strip.spots(surface.plotBox().width), index = nearestSpot(spots, point, reach);
    return index >= 0 || strip.heading ? { surface, strip, spots, index } : null;
}

/** @param {Surface} surface @param {MouseEvent} event @param {number} reach */
function choiceUnder(surface, event, reach) {
    const plot = surface.plotBox(), y = event.clientY - plot.y;
    const strip = surface.strips.find(({ top, height }) => y >= top && y < top + height);
    return strip ? chooseIn(surface, strip, { x: event.clientX - plot.x, y }, reach) : null;
}

/** @param {Choice} choice @returns {Box} within the plot */
function boxOf({ surface, strip, spots, index }) {
    return spots[index] ||
        { x: 0, y: strip.top, width: surface.plotBox().width, height: strip.height };
}

/** @param {Choice} choice */
function linkOf({ strip, spots, index }) {
    return spots[index]?.link || strip.heading?.link;
}

/**
 * Left and right go through a strip's spots, and up and down to the nearest in the next strip.
 * @param {Choice} choice @param {string} key @returns {Choice | null} null for any other key
 */
function choiceAfter(choice, key) {
    const { surface, strip, spots, index } = choice, { strips } = surface;
    const across = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[key];
    const down = { ArrowUp: -1, ArrowDown: 1 }[key];
    if (down && strips.length > 1) {
        const next = strips[clamp(strips.indexOf(strip) + down, 0, strips.length - 1)];
        return chooseIn(surface, next, { x: middleOf(boxOf(choice)), y: next.top }, Infinity);
    }
    if (!across || spots.length === 0)
        return across ? choice : null;
    const order = [...spots.keys()].sort((a, b) => spots[a].x - spots[b].x);
    return { ...choice, index: order[clamp(order.indexOf(index) + across, 0, order.length - 1)] };
}

/** @param {Surface} surface @param {string} key */
function firstChoice(surface, key) {
    if (!/^(Arrow|Home$|End$)/.test(key))
        return null;
    const [strip] = surface.strips, spots = strip.spots(surface.plotBox().width);
    return choiceAfter({ surface, strip, spots, index: -1 }, key === "End" ? key : "Home");
}

function hideDetails() {
    chosen = null;
    TOOLTIP.hidden = OUTLINE.hidden = true;
}

/** @param {HTMLElement} canvas */
function hideDetailsOf(canvas) {
    if (chosen?.surface.canvas === canvas)
        hideDetails();
}

/** @param {Box} box in the window */
function placeOutline({ x, y, width, height }) {
    const [wide, high] = [width, height].map(size => Math.max(size, SMALLEST_OUTLINE));
    Object.assign(OUTLINE.style, {
        left: `${scrollX + x - (wide - width) / 2}px`, width: `${wide}px`,
        top: `${scrollY + y - (high - height) / 2}px`, height: `${high}px`,
    });
}

/**
 * Below the outline or else above it, so that it hides neither the spot nor its row.
 * @param {number} x in the window
 */
function placeTooltip(x) {
    const { top, bottom } = OUTLINE.getBoundingClientRect();
    TOOLTIP.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = TOOLTIP;
    const right = document.documentElement.clientWidth - WINDOW_MARGIN;
    const fitsBelow = bottom + TOOLTIP_GAP + height <= innerHeight;
    const y = fitsBelow ? bottom + TOOLTIP_GAP : Math.max(0, top - TOOLTIP_GAP - height);
    TOOLTIP.style.left = `${scrollX + clamp(x - width / 2, WINDOW_MARGIN, right - width)}px`;
    TOOLTIP.style.top = `${scrollY + y}px`;
}

/**
 * @param {Choice | null} choice @param {keyof GESTURES} by
 * @param {number} [pointerX] without which the spot is scrolled into view
 */
function showDetails(choice, by, pointerX) {
    chosen = choice && { ...choice, by };
    TOOLTIP.hidden = OUTLINE.hidden = !choice;
    if (!choice)
        return;
    const { surface, strip, spots, index } = choice, link = linkOf(choice);
    const lines = [...strip.heading ? [strip.heading.title] : [],
                   ...spots.length ? spots[index]?.explain() || [] : ["nothing recorded"]];
    TOOLTIP.replaceChildren(...lines.map(line => element("div", {}, line)),
                            link ? element("small", {}, `${GESTURES[by]} to ${link.aim}`) : "");
    const plot = surface.plotBox(), box = boxOf(choice);
    placeOutline({ ...box, x: plot.x + box.x, y: plot.y + box.y });
    if (pointerX === undefined)
        OUTLINE.scrollIntoView({ block: "nearest" });
    placeTooltip(pointerX ?? plot.x + middleOf(box));
}

/**
 * A finger can't hover, so its first tap explains and its second follows.
 * @param {Surface} surface
 */
function listenToPointers(surface) {
    const { canvas, reach } = surface;
    let press = { x: 0, isTouch: false };
    canvas.addEventListener("pointerdown", event => {
        press = { x: event.clientX, isTouch: event.pointerType === "touch" };
    });
    canvas.addEventListener("pointermove", event => {
        if (event.pointerType !== "touch" && !event.buttons)
            showDetails(choiceUnder(surface, event, reach), "mouse", event.clientX);
    });
    canvas.addEventListener("pointerleave", () => {
        if (chosen?.by === "mouse")
            hideDetailsOf(canvas);
    });
    canvas.addEventListener("click", event => {
        if (Math.abs(event.clientX - press.x) >= CLICK_PIXELS)
            return;
        const slack = press.isTouch ? FINGER_REACH : 0;
        const choice = choiceUnder(surface, event, reach + slack);
        const isRepeated = chosen?.strip === choice?.strip && chosen?.index === choice?.index;
        if (press.isTouch && !isRepeated)
            showDetails(choice, "touch", event.clientX);
        else if (choice)
            linkOf(choice)?.follow();
    });
}

/** @param {Surface} surface */
function listenToKeys(surface) {
    const { canvas } = surface;
    canvas.addEventListener("blur", () => hideDetailsOf(canvas));
    canvas.addEventListener("keydown", event => {
        if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey)
            return;
        const current = chosen?.surface === surface ? chosen : null;
        const next = current ? choiceAfter(current, event.key) : firstChoice(surface, event.key);
        if (next)
            showDetails(next, "keys");
        else if (current && event.key === "Enter")
            linkOf(current)?.follow();
        else if (current && event.key === "Escape")
            hideDetails();
        else
            return;
        event.preventDefault();
    });
}

/** @param {Surface} surface */
function offerDetails(surface) {
    listenToPointers(surface);
    listenToKeys(surface);
}

document.body.append(OUTLINE, TOOLTIP);
document.addEventListener("pointerdown", event => {
    if (event.target !== chosen?.surface.canvas)
        hideDetails();
});
