#include "src/table/read/keeper.h"

#include "src/base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void keeper_put_text(keeper *kept, size_t source, size_t row, const char *text)
{
    for (size_t k = 0; k < kept->names.count; k++) {
        if (kept->sources[k] != source)
            continue;
        kept->starts[row * kept->names.count + k] = kept->spelled.size;
        buffer_put(&kept->spelled, text, strlen(text) + 1, 1);
    }
}

/* A whole number may be an identifier, so it gets no exponent. */
void keeper_put_number(keeper *kept, size_t source, size_t row, double number)
{
    number_text spelled = {0};
    if (number == floor(number) && fabs(number) <= 0x1p64)
        snprintf(spelled.text, sizeof spelled.text, "%.0f", number);
    else if (!isnan(number))
        spelled = text_from_number(number);
    keeper_put_text(kept, source, row, spelled.text);
}

covey_status keeper_hand_over(keeper *kept, size_t rows, covey_error *error)
{
    TRY(buffer_status(&kept->spelled, error));
    for (size_t i = 0; i < rows * kept->names.count; i++)
        kept->texts[i] = (const char *)kept->spelled.data + kept->starts[i];
    kept->spelled.size = 0;
    return COVEY_OK;
}
