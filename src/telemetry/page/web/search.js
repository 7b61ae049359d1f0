// Going to a place by its name, as people type it.

const SEARCH_PROMPT = "Go to rank, node or switch";

/**
 * Each way of reading the text is tried on all places before the next, so that a node named "rank2"
 * is not taken for rank 2, nor "n3" for "N3" where there are both.
 * @param {Place[]} places @param {string} typed
 */
function findPlace(places, typed) {
    const text = typed.toLowerCase();
    const [, level, rest] = /^(rank|node|switch|r(?=\s*\d+$)|)[\s:#_-]*(.*)$/.exec(text) || [];
    const rank = /^r|^$/.test(level) && /^\d+$/.test(rest) ? Number(rest) : NaN;
    /** @param {Place} place @param {string} name in full or without a domain, or a path's end */
    const isCalled = (place, name) => place.name.toLowerCase().split(".")[0] === name ||
        `/${lineage(place).map(one => one.name).join("/")}`.toLowerCase().endsWith(`/${name}`);
    /** @type {((place: Place) => boolean)[]} */
    const readings = [
        place => place.name === typed,
        place => place.level !== "rank" && isCalled(place, text),
        place => place.name === `rank ${rank}`,
        place => place.level === level && isCalled(place, rest),
    ];
    return readings.reduce((found, fits) => found || places.find(fits),
                           /** @type {Place | undefined} */ (undefined));
}

/** @param {Scene[]} scenes */
function searchBox(scenes) {
    const search = element("input", { type: "search", placeholder: SEARCH_PROMPT,
                                      "aria-label": SEARCH_PROMPT, autocomplete: "off" });
    search.addEventListener("input", () => search.setCustomValidity(""));
    search.addEventListener("keydown", event => {
        if (event.key !== "Enter" || !search.value.trim())
            return;
        event.preventDefault();
        const found = findPlace(scenes.flatMap(scene => [...scene.places.values()]),
                                search.value.trim());
        search.setCustomValidity(found ? "" : "This job has no such rank, node or switch.");
        if (found)
            visit(scenes[0], found);
        else
            search.reportValidity();
    });
    return search;
}
