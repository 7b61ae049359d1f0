// Picking runs, and two of them side by side.

const SIDES = ["A", "B"];

/**
 * The lists only ever show the view, so the browser must not restore them.
 * @param {Overview[]} overviews @param {Browsing} browse
 */
function runChooser(overviews, browse) {
    const options = () => overviews.map(({ path, findings }, index) => element(
        "option", { value: String(index) }, `${path} (${counted(findings.length, "finding")})`));
    const shown = element("select", { id: "run", autocomplete: "off" }, ...options());
    const beside = element("select", { id: "beside", autocomplete: "off" },
                           element("option", { value: "" }, "none"), ...options());

    function pick() {
        const run = Number(shown.value), other = beside.value ? Number(beside.value) : null;
        // Picking the run that stood beside swaps the two.
        browse.go({ ...DEFAULT_VIEW, run, beside: other === run ? browse.view.run : other });
    }

    /** @param {View} view */
    function reflect(view) {
        shown.value = String(view.run);
        beside.value = String(view.beside ?? "");
        for (const option of beside.options)
            option.disabled = option.value === shown.value;
    }

    [shown, beside].forEach(list => list.addEventListener("change", pick));
    return { reflect, lists: element("div", { id: "runs" }, element("label", {}, "Run ", shown),
                                     element("label", {}, "Compare with ", beside)) };
}

/** @param {Scene[]} scenes two */
function comparisonSection(scenes) {
    /** @typedef {[string, (scene: Scene) => number | null, typeof formatSeconds]} Figure */
    const { phases } = scenes[0].run.overview;
    const used = [...new Set(scenes.flatMap(({ run }) => usedPhases(run)))].sort((a, b) => a - b);
    /** @type {Figure[]} */
    const figures = [
        ["Wall time", ({ run }) => run.overview.seconds, formatSeconds],
        ["Ranks", ({ run }) => run.overview.rankCount, formatInteger],
        ["Thread time busy", ({ run, job }) => busyShare(run, job), formatShare],
        ["Peak memory", ({ run, job }) => maxOver(job, run.ranks.peakBytes), formatBytes],
        ...used.map(phase => /** @type {Figure} */ (
            [`Time in ${phases[phase]}`, ({ run }) => run.byPhase[phase].seconds, formatSeconds])),
    ];
    /** @type {TableColumn<Figure>[]} */
    const columns = [
        { title: "Figure", show: ([name]) => name },
        ...scenes.map((scene, side) => /** @type {TableColumn<Figure>} */ ({
            title: SIDES[side], value: ([, read]) => Number(read(scene)),
            show: ([, read, format]) => format(read(scene)),
        })),
        numberColumn("B over A", ([, read]) => Number(read(scenes[1])) / Number(read(scenes[0])),
                     formatFactor),
    ];
    return section("comparison", "The two runs", table(figures, columns),
                   note("Times in phases are summed over ranks and threads."));
}

/**
 * A row for each part of the page, in which each run has its own. They are labelled, since a narrow
 * window puts them one below the other.
 * @param {Scene[]} scenes @param {(scene: Scene) => HTMLElement | ""} part
 */
function sideBySide(scenes, part) {
    const parts = scenes.map(part);
    if (parts[1] && parts[1].id)
        parts[1].id += "-beside";
    return parts.every(one => !one) ? "" : element("div", { class: "pair" }, ...parts.map(
        (one, side) => element("div", { class: "side" },
                               note(`${SIDES[side]}: ${scenes[side].run.overview.path}`),
                               one || element("section", {}, note("This run has none.")))));
}
