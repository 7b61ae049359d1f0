#include "src/table/read/foreign_formats.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>

enum { EXAMINED_BYTES = 1 << 16 };

#define WITH_PANDAS(reader) "Convert it, as with pandas." reader "(FILE).to_csv(OUT, index=False)."
#define UNPACK "Unpack it first: only gzip is read as it is."

typedef struct {
    const char *sign, *name, *way_out;
} foreign_format;

/* A sign is the first bytes of a file that is not text. */
static const foreign_format binary_formats[] = {
    {"PAR1\x15", "a Parquet file", "Name the file itself: it can't come through a pipe or gzip."},
    {"ARROW1", "an Arrow or Feather file", WITH_PANDAS("read_feather")},
    {"PK\x03\x04", "a zip archive, such as an Excel workbook (xlsx) or NumPy's npz",
     "Save a workbook's sheet as CSV, save arrays as HDF5 with h5py, or unzip it."},
    {"\xd0\xcf\x11\xe0", "an Excel workbook (xls)", "Save its sheet as CSV."},
    {"\x93NUMPY", "a NumPy array (npy)",
     "Save it as HDF5, as with h5py.File(OUT, \"w\")[\"X\"] = numpy.load(FILE)."},
    {"CDF\x01", "classic netCDF", "Convert it with nccopy -k nc4."},
    {"CDF\x02", "classic netCDF", "Convert it with nccopy -k nc4."},
    {"CDF\x05", "classic netCDF", "Convert it with nccopy -k nc4."},
    {"MATLAB 5.0 MAT-file", "a MAT-file of version 5", "In MATLAB, save it with -v7.3."},
    {"SQLite format 3", "an SQLite database", "Export a table with sqlite3 -csv -header."},
    {"\x80\x04\x95", "a Python pickle", WITH_PANDAS("read_pickle")},
    {"\x80\x05\x95", "a Python pickle", WITH_PANDAS("read_pickle")},
    {"BZh91AY&SY", "compressed with bzip2", UNPACK},
    {"\xfd"
     "7zXZ",
     "compressed with xz", UNPACK},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", UNPACK},
};

/* A sign is a regular expression for the start of the text. */
static const foreign_format text_formats[] = {
    {"^([ \t\r\n]|%[^\n]*\n)*@relation[ \t]", "an ARFF file",
     "For CSV, replace the lines up to @data with one that has the attributes' names."},
    {"^(#[^\n]*\n)*[-+]?[0-9][-+.,0-9e]*( +qid:[0-9]+)?( +[0-9]+:[-+.0-9e]+)+[ \t\r]*(#|\n|$)",
     "in the sparse format of LIBSVM or SVMlight",
     "Load it with sklearn.datasets.load_svmlight_file, and save it dense, as CSV or HDF5."},
    {"^[[ \t\r\n]*[{][ \t\r\n]*\"[^\"]*\" *:", "JSON", WITH_PANDAS("read_json")},
};

static bool matches(const char *pattern, const char *text)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static const foreign_format *identify(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(binary_formats); i++)
        if (strncmp(text, binary_formats[i].sign, strlen(binary_formats[i].sign)) == 0)
            return &binary_formats[i];
    for (size_t i = 0; i < COUNT_OF(text_formats); i++)
        if (matches(text_formats[i].sign, text))
            return &text_formats[i];
    return NULL;
}

covey_status refuse_foreign_format(cursor start, const char *source, covey_error *error)
{
    char text[EXAMINED_BYTES];
    snprintf(text, sizeof text, "%.*s", (int)size_min(start.left, sizeof text),
             (const char *)start.next);
    const foreign_format *found = identify(text);
    if (!found)
        return COVEY_OK;
    return BAD_INPUT(error, "%s is %s, and Covey reads CSV, HDF5 and Parquet. %s", source,
                     found->name, found->way_out);
}
