// What the reader looks at. It lives in the address's fragment, so that Back, Forward, a reload and
// a link all lead to it, as in #run=1&beside=0&place=node:top/s1/n3&from=12&until=60.

/**
 * @typedef {{from: number, until: number}} Period in seconds since the job began
 * @typedef {object} View
 * @property {number} run
 * @property {number | null} beside the run that it is compared with
 * @property {string} place a key
 * @property {Period | null} period null for all the time
 * @property {{run: number, index: number} | null} task a kept one, which the timeline marks
 */

/**
 * A run, and what is derived from it once.
 * @typedef {object} Survey
 * @property {Run} run
 * @property {number} index among the page's runs
 * @property {Place} job
 * @property {Map<string, Place>} places by key
 * @property {Place[]} leaves by rank
 * @property {Row[]} rows
 */

/**
 * What the sections draw from. `place` is the whole job if the run lacks the view's, and `length`
 * is that of the longest run that is shown.
 * @typedef {Survey & {place: Place, length: number, browse: Browsing}} Scene
 */

/** @type {View} */
const DEFAULT_VIEW = { run: 0, beside: null, place: WHOLE_JOB, period: null, task: null };
const DEEPEST_ZOOM = 1e7, CONTEXT_SHARE = 0.15, MOMENT_DIGITS = 12;

// Browsers refuse to change the address as often as a drag would.
const SAVE_DELAY_MS = 350;

/** @param {View} view */
function fragmentOf({ run, beside, place, period, task }) {
    const moment = (/** @type {number} */ seconds) => +seconds.toPrecision(MOMENT_DIGITS);
    const parts = { run: run || null, beside, place: place || null,
                    from: period && moment(period.from), until: period && moment(period.until),
                    task: task && `${task.run}.${task.index}` };
    return Object.entries(parts).filter(([, value]) => value !== null)
        .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&")
        .replace(/%3A|%2F/g, decodeURIComponent);
}

/**
 * Anybody may have written the fragment. A number that is none becomes NaN, which fits no run.
 * @param {string} fragment @returns {View}
 */
function parseView(fragment) {
    const parts = new URLSearchParams(fragment);
    const number = (/** @type {string | null | undefined} */ text) => text ? Number(text) : NaN;
    const task = parts.get("task")?.split(".").map(number);
    return {
        run: number(parts.get("run") ?? "0"),
        beside: parts.has("beside") ? number(parts.get("beside")) : null,
        place: parts.get("place") ?? WHOLE_JOB,
        period: parts.has("from") || parts.has("until")
            ? { from: number(parts.get("from")), until: number(parts.get("until")) } : null,
        task: task ? { run: task[0], index: task[1] } : null,
    };
}

/** @param {View} view */
function runsOf({ run, beside }) {
    return beside === null ? [run] : [run, beside];
}

/** @param {Survey[]} surveys */
function lengthOf(surveys) {
    return Math.max(...surveys.map(({ run }) => run.overview.seconds)) || 1;
}

/**
 * Whether the runs have all that a view names. The period has room for rounding.
 * @param {View} view @param {Survey[]} surveys
 */
function fitsRuns({ place, period, task }, surveys) {
    const length = lengthOf(surveys), shortest = length / DEEPEST_ZOOM / 2;
    return surveys.some(survey => survey.places.has(place)) &&
        (!period || (period.from >= 0 && period.until - period.from >= shortest &&
                     period.until <= length + shortest)) &&
        (!task || surveys.some(({ index, run }) =>
            index === task.run && task.index in run.tasks.kept.rank));
}

/**
 * The nearest period that can be shown, or null if that is all the time.
 * @param {number} from @param {number} seconds @param {number} length @returns {Period | null}
 */
function periodWithin(from, seconds, length) {
    const kept = Math.max(seconds, length / DEEPEST_ZOOM), start = clamp(from, 0, length - kept);
    return kept < length * (1 - 1 / DEEPEST_ZOOM) ? { from: start, until: start + kept } : null;
}

/**
 * With some of what came before and after.
 * @param {Period} period @param {number} length
 */
function periodAround({ from, until }, length) {
    const margin = CONTEXT_SHARE * (until - from), start = Math.max(0, from - margin);
    return periodWithin(start, Math.min(length, until + margin) - start, length);
}

/** @param {Scene} scene @returns {Period} */
function periodOf({ browse, length }) {
    return browse.view.period || { from: 0, until: length };
}

/** @param {Scene} scene */
function hasPlace({ place, browse }) {
    return place.key === browse.view.place;
}

/** @param {Scene} scene @param {Place} place */
function visit({ browse }, place) {
    browse.go({ place: place.key, task: null });
}

/** Keeps a view and the browser's history in step. A zoom changes the step that it is made in. */
class Browsing {
    /** @param {(view: View, isNewStep: boolean) => void} show which sets `view` once it is drawn */
    constructor(show) {
        this.show = show;
        this.view = DEFAULT_VIEW;
        /** @type {(() => void)[]} */
        this.zoomListeners = [];
        this.saving = 0;
        addEventListener("popstate", () => this.follow());
    }

    /** Shows what the address says. */
    follow() {
        clearTimeout(this.saving);
        this.saving = 0;
        this.show(parseView(location.hash.slice(1)), false);
    }

    /** @param {View} view */
    addressOf(view) {
        return `${location.href.split("#")[0]}#${fragmentOf(view)}`;
    }

    /** Puts a zoom that waits into the address. */
    save() {
        if (this.saving)
            history.replaceState(null, "", this.addressOf(this.view));
        clearTimeout(this.saving);
        this.saving = 0;
    }

    /** @param {Partial<View>} changes */
    go(changes) {
        const view = { ...this.view, ...changes };
        this.save();
        if (fragmentOf(view) !== fragmentOf(this.view))
            history.pushState(null, "", this.addressOf(view));
        this.show(view, true);
    }

    /** @param {Period | null} period */
    zoom(period) {
        this.view = { ...this.view, period };
        this.zoomListeners.forEach(listener => listener());
        this.saving = this.saving || setTimeout(() => this.save(), SAVE_DELAY_MS);
    }
}
