// Building blocks of the page. Strings only ever become text nodes, so no name can become markup.

/** @typedef {Node | string} Content */

const TABLE_ROWS_AT_ONCE = 16;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Content[]} children
 */
function element(tag, attributes = {}, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes))
        made.setAttribute(name, value);
    made.append(...children);
    return made;
}

/** @param {Content} label @param {() => void} act @param {Record<string, string>} attributes */
function button(label, act, attributes = {}) {
    const made = element("button", { type: "button", ...attributes }, label);
    made.addEventListener("click", act);
    return made;
}

/** @param {string} id @param {string} title @param {Content[]} children */
function section(id, title, ...children) {
    return element("section", { id, class: id }, element("h2", {}, title), ...children);
}

/** @param {Content[]} children */
function note(...children) {
    return element("p", { class: "note" }, ...children);
}

/**
 * A sentence whose flags, such as --exclude=n3, are not broken at their hyphens.
 * @param {string} text
 */
function withFlags(text) {
    return text.split(/((?<=^| )--[a-z][\w-]*(?:=\S*[^\s,;.])?)/).map(
        (part, i) => i % 2 ? element("code", {}, part) : part);
}

/** @param {[colour: string, label: string][]} entries */
function legend(entries) {
    return element("ul", { class: "legend" }, ...entries.map(([colour, label]) =>
        element("li", {}, element("i", { style: `background: ${colour}` }), label)));
}

/** @param {number} share @param {string} label @param {boolean} isAlarming */
function meter(share, label, isAlarming = false) {
    if (label === UNAVAILABLE)
        return label;
    const fill = element("i", { style: `width: ${100 * clamp(share || 0, 0, 1)}%` });
    return element("span", { class: isAlarming ? "meter alarming" : "meter" }, label,
                   element("span", {}, fill));
}

/**
 * @template Item
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {(item: Item) => Content} show
 * @property {(item: Item) => number} [value] to sort by; a column without one holds words
 */

/**
 * @template Item
 * @param {string} title @param {(item: Item) => number | null} read
 * @param {(value: number | null) => Content} format
 * @returns {TableColumn<Item>}
 */
function numberColumn(title, read, format) {
    return { title, show: item => format(read(item)),
             value: item => read(item) === null ? NaN : Number(read(item)) };
}

/**
 * A table that sorts by its numbers, and shows more rows on demand.
 * @template Item
 * @param {Item[]} items @param {TableColumn<Item>[]} columns
 */
function table(items, columns) {
    const sorted = [...items], body = element("tbody");
    let shown = TABLE_ROWS_AT_ONCE;
    const more = button("", () => {
        shown *= 4;
        fill();
    });
    /** @type {HTMLElement[]} */
    const headings = columns.map(({ title, value }, i) => value
        ? element("th", {}, button(title, () => sortBy(value, headings[i])))
        : element("th", { class: "words" }, title));

    /** @param {(item: Item) => number} value @param {HTMLElement} heading */
    function sortBy(value, heading) {
        const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
        headings.forEach(other => other.removeAttribute("aria-sort"));
        heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
        const keys = new Map(sorted.map(item => [item, sign * value(item)]));
        const unmeasuredLast = (/** @type {Item} */ item) =>
            Number.isNaN(keys.get(item)) ? Number.MAX_VALUE : Number(keys.get(item));
        sorted.sort((a, b) => unmeasuredLast(a) - unmeasuredLast(b));
        fill();
    }

    /** @param {Item} item @param {TableColumn<Item>} column */
    function cell(item, column) {
        const content = column.show(item);
        const kind = content === UNAVAILABLE ? "unavailable" : column.value ? "" : "words";
        return element("td", { class: kind }, content);
    }

    function fill() {
        body.textContent = "";
        for (const item of sorted.slice(0, shown))
            body.append(element("tr", {}, ...columns.map(column => cell(item, column))));
        more.hidden = shown >= sorted.length;
        more.textContent = `Show more of the ${formatInteger(sorted.length)}`;
    }

    fill();
    const head = element("thead", {}, element("tr", {}, ...headings));
    return element("div", { class: "table" }, element("table", {}, head, body), more);
}
