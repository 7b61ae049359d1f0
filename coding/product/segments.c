#include "coding/product/segments.h"

enum { FEWEST_ENTRIES = 1 << 17, MOST_ENTRIES = 1 << 21 };

static size_t page_start(page_grid pages, size_t entry)
{
    return entry - size_min(entry, (pages.lead + entry) % pages.size);
}

static size_t end_of_band(const tiling *cut, size_t first)
{
    size_t end = first + 1;
    while (end < cut->rules.panels && cut->panels[end].row == cut->panels[first].row)
        end++;
    return end;
}

void segments_cut(const tiling *cut, page_grid pages, size_t ranks, buffer *segments)
{
    matrix_block last = cut->panels[cut->rules.panels - 1];
    size_t columns = last.column + last.columns, total = (last.row + last.rows) * columns;
    segment next = {0};
    for (size_t band = 0; band < cut->rules.panels; band = next.end_panel) {
        next.end_panel = end_of_band(cut, band);
        size_t start = cut->panels[band].row * columns, size = cut->panels[band].rows * columns;
        size_t writers = next.end_panel - band > 1 ? size_min(ranks, size / FEWEST_ENTRIES) : 1;
        size_t parts = size_max(writers, divide_up(size, MOST_ENTRIES));
        for (size_t part = 1; part <= parts; part++) {
            size_t end = start + size_min(part * divide_up(size, parts), size);
            next.entries.end = end == total ? total : page_start(pages, end);
            if (next.entries.end == next.entries.first)
                continue;
            buffer_put(segments, &next, 1, sizeof next);
            next.entries.first = next.entries.end;
            next.first_panel = next.entries.first < start + size ? band : next.end_panel;
        }
    }
}

matrix_block range_within(entry_range range, size_t columns, matrix_block panel)
{
    size_t first = range.first / columns + (range.first % columns >= panel.column + panel.columns);
    size_t end = range.end / columns + (range.end % columns > panel.column);
    first = size_max(first, panel.row);
    end = size_min(end, panel.row + panel.rows);
    return (matrix_block){first, panel.column, end - size_min(first, end), panel.columns};
}
