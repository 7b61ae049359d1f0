#include "src/base/hdf5_packing.h"

#include "src/base/text.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static const double NETCDF_FLOAT_FILL = 9.9692099683868690e+36;

typedef struct {
    bool exists, is_single;
    H5T_class_t sort;
    char text[96];              /* empty unless it is one short string */
    double numbers[FILL_LIMIT]; /* a string may spell one */
    size_t count;
} attribute;

static void read_text(hid_t handle, hid_t type, attribute *found)
{
    char *variable = NULL;
    if (H5Tis_variable_str(type) > 0 && H5Aread(handle, type, (void *)&variable) >= 0 && variable)
        snprintf(found->text, sizeof found->text, "%s", variable);
    else if (H5Tis_variable_str(type) == 0 && H5Tget_size(type) < sizeof found->text)
        H5Aread(handle, type, found->text);
    H5free_memory(variable);
    found->count = text_to_number(found->text, found->numbers);
}

static attribute attribute_of(hid_t dataset, const char *name)
{
    attribute found = {.exists = H5Aexists(dataset, name) > 0};
    if (!found.exists)
        return found;
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t handle = hdf5_keep(&scope, H5Aopen(dataset, name, H5P_DEFAULT));
    hid_t type = hdf5_keep(&scope, H5Aget_type(handle));
    hssize_t count = H5Sget_simple_extent_npoints(hdf5_keep(&scope, H5Aget_space(handle)));
    found.sort = H5Tget_class(type);
    found.is_single = found.sort == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
    if (found.sort == H5T_STRING && count == 1)
        read_text(handle, type, &found);
    else if (count > 0 && count <= FILL_LIMIT &&
             H5Aread(handle, H5T_NATIVE_DOUBLE, found.numbers) >= 0)
        found.count = (size_t)count;
    hdf5_end(&scope);
    return found;
}

bool hdf5_is_bare_dimension(hid_t dataset)
{
    return strstr(attribute_of(dataset, "NAME").text, "netCDF dimension but not a netCDF variable");
}

typedef struct {
    hid_t dataset;
    H5T_class_t sort;
    int bits;
    bool is_signed;
    hdf5_packing *packing;
} variable;

/* A mark of 1e20 as a double is not equal to the float that was stored for it. */
static double as_stored(const variable *of, double number)
{
    if (of->sort == H5T_FLOAT && of->bits == 32)
        return (float)number;
    return number < 0 ? number + of->packing->wrap : number;
}

static void add_fill(const variable *of, double number)
{
    hdf5_packing *packing = of->packing;
    if (!isnan(number) && packing->fill_count < FILL_LIMIT)
        packing->fills[packing->fill_count++] = as_stored(of, number);
}

/* Without a _FillValue, netCDF has HDF5 fill with a default of its own. Bytes have none. */
static void add_default_fill(const variable *of, hid_t creation)
{
    double fill = 0, usual = NETCDF_FLOAT_FILL;
    if (of->sort == H5T_INTEGER)
        usual = of->is_signed ? 1 - ldexp(1, of->bits - 1) : ldexp(1, of->bits) - 1;
    if (of->bits > 8 && H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill) >= 0 && fill == usual)
        add_fill(of, fill);
}

static double decimal_of_float(double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", FLT_DIG, number);
    return strtod(text, NULL);
}

static void read_fills(const variable *of, hid_t creation)
{
    attribute fill = attribute_of(of->dataset, "_FillValue");
    attribute missing = attribute_of(of->dataset, "missing_value");
    if (fill.count > 0)
        add_fill(of, fill.numbers[0]);
    else
        add_default_fill(of, creation);
    for (size_t i = 0; i < missing.count; i++)
        add_fill(of, missing.numbers[i]);
    /* Doubles may hold the decimal, such as -999.9, of which the attribute is the nearest float. */
    for (size_t i = 0; missing.is_single && of->bits == 64 && i < missing.count; i++)
        add_fill(of, decimal_of_float(missing.numbers[i]));
}

/* A packed variable's bounds must be packed too. Some files give them unpacked, as floats. */
static void read_bound(const variable *of, const char *name, size_t index, double *bound)
{
    attribute given = attribute_of(of->dataset, name);
    bool is_scaled = of->packing->scale != 1 || of->packing->offset != 0;
    if (index < given.count && (!is_scaled || given.sort == of->sort))
        *bound = as_stored(of, given.numbers[index]);
}

static void read_range(const variable *of)
{
    read_bound(of, "valid_min", 0, &of->packing->lowest);
    read_bound(of, "valid_max", 0, &of->packing->highest);
    read_bound(of, "valid_range", 0, &of->packing->lowest);
    read_bound(of, "valid_range", 1, &of->packing->highest);
    if (of->packing->lowest > of->packing->highest) { /* as in bytes that are meant unsigned */
        of->packing->lowest = -INFINITY;
        of->packing->highest = INFINITY;
    }
}

static bool read_factor(hid_t dataset, const char *name, double *factor)
{
    attribute given = attribute_of(dataset, name);
    if (given.exists)
        *factor = given.count == 1 ? given.numbers[0] : NAN;
    return isfinite(*factor);
}

static covey_status read_in_scope(hdf5_scope *scope, hid_t dataset, const char *path,
                                  const char *name, hdf5_packing *packing, covey_error *error)
{
    hid_t type = hdf5_keep(scope, H5Dget_type(dataset));
    variable of = {dataset, H5Tget_class(type), 8 * (int)H5Tget_size(type), false, packing};
    if (of.sort != H5T_INTEGER && of.sort != H5T_FLOAT)
        return COVEY_OK;
    if (!read_factor(dataset, "scale_factor", &packing->scale) ||
        !read_factor(dataset, "add_offset", &packing->offset))
        return BAD_INPUT(error,
                         "%s: the scale_factor or add_offset of \"%s\" is not one number. Save it "
                         "unpacked.",
                         path, name);
    of.is_signed = of.sort == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
    if (of.is_signed && strcasecmp(attribute_of(dataset, "_Unsigned").text, "true") == 0)
        packing->wrap = ldexp(1, of.bits);
    read_fills(&of, hdf5_keep(scope, H5Dget_create_plist(dataset)));
    read_range(&of);
    packing->applies = packing->scale != 1 || packing->offset != 0 || packing->wrap != 0 ||
                       packing->fill_count > 0 || isfinite(packing->lowest) ||
                       isfinite(packing->highest);
    return COVEY_OK;
}

covey_status packing_read(hid_t dataset, const char *path, const char *name, hdf5_packing *packing,
                          covey_error *error)
{
    *packing = (hdf5_packing){.scale = 1, .lowest = -INFINITY, .highest = INFINITY};
    hdf5_scope scope;
    hdf5_begin(&scope);
    covey_status status = read_in_scope(&scope, dataset, path, name, packing, error);
    hdf5_end(&scope);
    return status;
}

/* 0 for any other word. Months and years have no fixed length. */
static double seconds_in(const char *units)
{
    static const struct {
        const char *stem;
        double seconds;
    } known[] = {{"day", 86400},        {"hour", 3600},        {"minute", 60},      {"second", 1},
                 {"millisecond", 1e-3}, {"microsecond", 1e-6}, {"nanosecond", 1e-9}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strncasecmp(units, known[i].stem, strlen(known[i].stem)) == 0)
            return known[i].seconds;
    return 0;
}

/* Reads a whole number, if `*text` has one of the `marks` and then a digit. */
static int next_number(const char **text, const char *marks)
{
    if (!**text || !strchr(marks, **text) || strspn(*text + 1, "0123456789") == 0)
        return 0;
    char *end;
    long number = strtol(*text + 1, &end, 10);
    *text = end;
    return (int)(number % 100000);
}

/* Such as " 1970-1-1", or " 1992-10-08 15:15:42.5 -6:00", in Unix seconds. Else NaN. */
static double read_epoch(const char *text)
{
    struct tm day = {.tm_year = next_number(&text, " ") - 1900};
    day.tm_mon = next_number(&text, "-") - 1;
    day.tm_mday = next_number(&text, "-");
    if (day.tm_mday == 0)
        return NAN;
    double seconds = (double)timegm(&day) + 3600 * next_number(&text, " T");
    seconds += 60 * next_number(&text, ":");
    seconds += next_number(&text, ":");
    double place = 1;
    for (text += *text == '.'; *text >= '0' && *text <= '9'; text++) {
        place /= 10;
        seconds += place * (*text - '0');
    }
    text += strspn(text, " ");
    int sign = *text == '-' ? -1 : 1, zone = next_number(&text, "+-");
    int minutes = zone >= 100 ? zone / 100 * 60 + zone % 100 : 60 * zone + next_number(&text, ":");
    bool has_ended = !*text || strcmp(text, "Z") == 0 || strcmp(text, "UTC") == 0;
    return has_ended ? seconds - sign * 60 * minutes : NAN;
}

bool packing_add_time(hid_t dataset, hdf5_packing *packing)
{
    static const double GREGORIAN_START = -12219292800; /* the standard calendar is Julian before */
    attribute units = attribute_of(dataset, "units"), calendar = attribute_of(dataset, "calendar");
    const char *since = strstr(units.text, " since ");
    double step = seconds_in(units.text),
           epoch = since ? read_epoch(since + strlen(" since")) : NAN;
    bool is_standard = !calendar.exists || strcasecmp(calendar.text, "standard") == 0 ||
                       strcasecmp(calendar.text, "gregorian") == 0;
    if (step == 0 || isnan(epoch) ||
        !(is_standard ? epoch >= GREGORIAN_START
                      : strcasecmp(calendar.text, "proleptic_gregorian") == 0))
        return false;
    packing->applies = true;
    packing->scale *= step;
    packing->offset = packing->offset * step + epoch;
    return true;
}
