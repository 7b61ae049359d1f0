#include "src/table/read/read_options.h"

#include "src/base/text.h"

#include <string.h>

covey_status notation_from_options(const read_options *options, notation *spelling,
                                   covey_error *error)
{
    const char *thousands = options->thousands ? options->thousands : "";
    const char *implied = strcmp(thousands, ".") == 0 ? "," : ".";
    const char *decimal = options->decimal ? options->decimal : implied;
    if (strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
        return BAD_INPUT(error, "--decimal takes '.' or ',', not \"%s\"", decimal);
    if (strlen(thousands) > 1 || !strchr(",. '_", *thousands))
        return BAD_INPUT(error, "--thousands takes ',', '.', ' ', \"'\" or '_', not \"%s\"",
                         thousands);
    if (*decimal == *thousands)
        return BAD_INPUT(error, "--decimal and --thousands are both '%s': pass two different marks",
                         decimal);
    for (size_t i = 0; i < options->na.count; i++)
        if (!text_is_utf8(options->na.items[i]))
            return BAD_INPUT(error, "--na takes text in UTF-8, whatever the file's encoding");
    *spelling = (notation){*decimal, *thousands, options->na, options->na.count > 0,
                           .has_given_marks = options->decimal || options->thousands};
    return COVEY_OK;
}

const char *csv_option_given(const read_options *options)
{
    if (options->delimiter || options->encoding)
        return options->delimiter ? "--delimiter" : "--encoding";
    return options->no_header ? "--no-header" : NULL;
}
