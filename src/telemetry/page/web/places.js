// The tree of the job, its switches, nodes and ranks.

/**
 * @typedef {object} Place
 * @property {"job" | "switch" | "node" | "rank"} level
 * @property {string} name
 * @property {string} key the same in every run that has the place
 * @property {Place | null} parent
 * @property {Place[]} children
 * @property {number[]} ranks ascending
 */

const WHOLE_JOB = "";

/** @param {Place["level"]} level @param {string} id a rank's number, or else the path */
function placeKey(level, id) {
    return `${level}:${id}`;
}

/**
 * From the job down to the place itself.
 * @param {Place} place @returns {Place[]}
 */
function lineage(place) {
    return place.parent ? [...lineage(place.parent), place] : [place];
}

/** @param {Run} run */
function buildPlaces(run) {
    /** @type {Place} */
    const job = { level: "job", name: "Whole job", key: WHOLE_JOB, parent: null, children: [],
                  ranks: [] };
    const places = new Map([[job.key, job]]);

    /**
     * @param {Place["level"]} level @param {string} id @param {string} name @param {Place} parent
     */
    function add(level, id, name, parent) {
        /** @type {Place} */
        const place = { level, name, key: placeKey(level, id), parent, children: [], ranks: [] };
        parent.children.push(place);
        places.set(place.key, place);
        return place;
    }

    /** @param {string} path @param {Place["level"]} level @returns {Place} */
    function placeAt(path, level) {
        const slash = path.lastIndexOf("/");
        return places.get(placeKey(level, path)) ||
            add(level, path, path.slice(slash + 1) || "unknown",
                slash > 0 ? placeAt(path.slice(0, slash), "switch") : job);
    }

    const leaves = run.places.split("\0").slice(0, -1).map((path, rank) => {
        const leaf = add("rank", String(rank), `rank ${rank}`, placeAt(path, "node"));
        lineage(leaf).forEach(place => place.ranks.push(rank));
        return leaf;
    });
    return { job, places, leaves };
}

/**
 * The lowest place that holds all of some ranks.
 * @param {Scene} scene @param {number[]} ranks
 */
function commonPlace(scene, ranks) {
    let shared = lineage(scene.leaves[ranks[0]]);
    for (const rank of ranks) {
        const own = lineage(scene.leaves[rank]);
        shared = shared.filter((place, depth) => own[depth] === place);
    }
    return shared[shared.length - 1];
}

/**
 * The parts of a place, past levels that have no choice to offer.
 * @param {Place} place
 */
function partsOf(place) {
    while (place.children.length === 1 && place.children[0].level !== "rank")
        place = place.children[0];
    return place.children.length ? place.children : [place];
}

/** @param {Scene} scene @param {number} rank */
function nodeOf(scene, rank) {
    return /** @type {Place} */ (scene.leaves[rank].parent).name;
}

/**
 * NaN if no rank measured it.
 * @param {Place} place @param {Column} column
 */
function sumOver(place, column) {
    return place.ranks.reduce((sum, rank) =>
        Number.isNaN(column[rank]) ? sum : (sum || 0) + column[rank], NaN);
}

/**
 * NaN if no rank measured it.
 * @param {Place} place @param {Column} column
 */
function maxOver(place, column) {
    return place.ranks.reduce((most, rank) =>
        Number.isNaN(most) || column[rank] > most ? column[rank] : most, NaN);
}
