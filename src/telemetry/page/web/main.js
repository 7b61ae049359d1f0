// Puts the page together, and draws it anew when the view changes.

/** @typedef {(scene: Scene) => HTMLElement | ""} Part of the page, which is "" without data */

/**
 * Each row has one part, or two that share it unless runs are compared.
 * @param {Scene[]} scenes @param {Part[][]} rows
 */
function layOut(scenes, rows) {
    if (scenes.length > 1)
        return rows.flat().map(part => sideBySide(scenes, part));
    return rows.map(parts => parts.length === 1 ? parts[0](scenes[0])
        : element("div", { class: "pair" }, ...parts.map(part => part(scenes[0]))));
}

/** @param {Scene[]} scenes */
function placeSections(scenes) {
    const lacking = scenes.filter(scene => !hasPlace(scene)).map(({ run }) =>
        note(`${run.overview.path} has no such place, so its whole job is shown.`));
    return [breadcrumbs(scenes), ...lacking, ...layOut(scenes, [
        [timelineSection], [placesSection], [heatSection],
        [tasksSection, ({ run }) => phasesSection(run)],
        [({ run }) => callsSection(run.overview)],
        [({ run }) => membersSection(run.overview)], [countersSection],
    ])];
}

/** @param {Scene[]} scenes @param {HTMLElement} explorer */
function runSections(scenes, explorer) {
    return [...layOut(scenes, [[({ run }) => heading(run.overview)], [findingsSection]]),
            scenes.length > 1 ? comparisonSection(scenes) : "", explorer,
            ...layOut(scenes, [[({ run }) => summarySection(run.overview)]])];
}

/**
 * It tells the steps in the browser's history apart.
 * @param {Scene[]} scenes
 */
function pageTitle(scenes) {
    const place = scenes.find(scene => scene.place !== scene.job)?.place;
    return [...place ? [place.name] : [], ...scenes.map(({ run }) => run.overview.path),
            "Covey report"].join(" · ");
}

/**
 * Unpacks a run when it is first asked for.
 * @param {any[]} packed @returns {(index: number) => Promise<Survey>}
 */
function surveyor(packed) {
    /** @type {Promise<Survey>[]} */
    const known = [];
    return index => known[index] = known[index] || unpack(packed[index]).then(
        run => ({ run, index, ...buildPlaces(run), rows: buildRows(run) }));
}

function start() {
    const main = /** @type {HTMLElement} */ (document.querySelector("main"));
    const packed = [...document.querySelectorAll("script.run")].map(
        script => JSON.parse(String(script.textContent)));
    const surveyOf = surveyor(packed), explorer = element("div"), browse = new Browsing(enqueue);
    const chooser = runChooser(packed.map(run => run.overview), browse);
    let latest = Promise.resolve(), drawnRuns = "";

    /** @param {View} view @param {Survey[]} surveys @param {boolean} isNewStep */
    function draw(view, surveys, isNewStep) {
        const scenes = surveys.map(survey => ({
            ...survey, place: survey.places.get(view.place) || survey.job,
            length: lengthOf(surveys), browse,
        }));
        const hasNewRuns = drawnRuns !== String(runsOf(view)), isFirst = !drawnRuns;
        drawnRuns = String(runsOf(view));
        browse.view = view;
        browse.zoomListeners = [];
        hideDetails();
        chooser.reflect(view);
        document.title = pageTitle(scenes);
        document.body.classList.toggle("comparing", scenes.length > 1);
        explorer.replaceChildren(...placeSections(scenes));
        if (hasNewRuns)
            main.replaceChildren(...runSections(scenes, explorer));
        if (isFirst ? view.place || view.period : isNewStep && !hasNewRuns) {
            explorer.scrollIntoView();
            /** @type {HTMLElement} */ (explorer.querySelector("[aria-current]")).focus();
        }
    }

    /** @param {View} view @param {boolean} isNewStep @returns {Promise<void>} */
    async function show(view, isNewStep) {
        const exist = view.run !== view.beside && runsOf(view).every(index => index in packed);
        const surveys = exist ? await Promise.all(runsOf(view).map(surveyOf)) : [];
        if (exist && fitsRuns(view, surveys))
            draw(view, surveys, isNewStep);
        else
            draw(DEFAULT_VIEW, [await surveyOf(0)], isNewStep);
    }

    /**
     * Views are shown in the order in which they were asked for.
     * @param {View} view @param {boolean} isNewStep
     */
    function enqueue(view, isNewStep) {
        latest = latest.then(() => show(view, isNewStep)).catch(failure => {
            drawnRuns = "";
            main.replaceChildren(note(`This browser could not draw the report: ${failure}`));
            console.error(failure);
        });
    }

    if (packed.length > 1)
        main.before(chooser.lists);
    browse.follow();
}

start();
