// Puts the page together, and draws it anew when the reader picks a run or a place.

/** @param {Scene} scene */
function placeSections(scene) {
    const wholeJob = element("div", { class: "stack" }, phasesSection(scene.run),
                             membersSection(scene.run.overview));
    return [breadcrumbs(scene), timelineSection(scene), placesSection(scene), heatSection(scene),
            element("div", { class: "pair" }, tasksSection(scene), wholeJob),
            countersSection(scene)];
}

/** @param {Run} run */
function runView(run) {
    const { job, leaves } = buildPlaces(run), explorer = element("div");
    /** @type {Scene} */
    const scene = { run, leaves, rows: buildRows(run), place: job, visit,
                    period: { from: 0, until: run.overview.seconds || 1 } };

    /** @param {Place} place */
    function visit(place) {
        scene.place = place;
        showTooltip([]);
        explorer.replaceChildren(...placeSections(scene));
        explorer.scrollIntoView();
        /** @type {HTMLElement} */ (explorer.querySelector("[aria-current]")).focus();
    }

    explorer.append(...placeSections(scene));
    return [heading(run.overview), findingsSection(scene), explorer, summarySection(run.overview)];
}

/** @param {Overview[]} overviews @param {(index: number) => void} pick */
function runChooser(overviews, pick) {
    const list = element("select", {}, ...overviews.map(({ path, findings }) =>
        element("option", {}, `${path} (${counted(findings.length, "finding")})`)));
    list.addEventListener("change", () => pick(list.selectedIndex));
    return element("label", { id: "runs" }, "Run ", list);
}

function start() {
    const main = /** @type {HTMLElement} */ (document.querySelector("main"));
    const packed = [...document.querySelectorAll("script.run")].map(
        script => JSON.parse(String(script.textContent)));
    let latest = Promise.resolve();

    /** @param {number} index */
    async function show(index) {
        /** @type {Run} */
        const run = await unpack(packed[index]);
        document.title = `${run.overview.path} · Covey report`;
        main.replaceChildren(...runView(run));
    }

    /**
     * Runs are shown in the order in which they were picked.
     * @param {number} index
     */
    function pick(index) {
        latest = latest.then(() => show(index)).catch(failure => {
            main.replaceChildren(note(`This browser could not draw the report: ${failure}`));
            console.error(failure);
        });
    }

    if (packed.length > 1)
        main.before(runChooser(packed.map(run => run.overview), pick));
    pick(0);
}

start();
