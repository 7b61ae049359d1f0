/* A member as users spell it: "KIND[:key=value,...]". */
#ifndef COVEY_ENSEMBLES_SPEC_H
#define COVEY_ENSEMBLES_SPEC_H

#include "ensembles/learner.h"

enum { SPEC_TEXT_LIMIT = 256 };

/* A member learns from one shard, from all rows on all ranks, or from all rows in one task. */
typedef enum { SPAN_SHARD, SPAN_ALL, SPAN_TABLE } member_span;

/* The generated features that it sees: those of single columns, none, or screened ones too. */
typedef enum { FEATURES_BASIC, FEATURES_NONE, FEATURES_ALL } feature_level;

typedef struct {
    const learner_kind *kind;
    _Alignas(8) unsigned char settings[SETTINGS_SIZE_LIMIT];
    uint32_t count;             /* of members like this, each with its own seed */
    uint32_t span;              /* a member_span */
    uint32_t features;          /* a feature_level */
    double quantile;            /* that it learns in place of the prediction; or 0 */
    char text[SPEC_TEXT_LIMIT]; /* as given, less spaces and the count */
} member_spec;

covey_status spec_parse(const char *text, member_spec *spec, covey_error *error);

/* NULL if there is no such kind, or it has no such setting of its own. */
const setting *spec_find_setting(const learner_kind *kind, const char *name);

/* The same member with more settings, such as "trees=5", which replace its own of those names. */
covey_status spec_change(const member_spec *spec, const char *settings, member_spec *changed,
                         covey_error *error);

/* The member that stops, with no rows held out, where a fit of `rounds` had its best one. */
covey_status spec_without_stopping(const member_spec *spec, double rounds, double most_rounds,
                                   member_spec *fixed, covey_error *error);

/* A member with the settings that the kind draws in this turn of `practice`, or its defaults. */
covey_status spec_draw(const learner_kind *kind, size_t turn, random_stream *random,
                       member_spec *spec, covey_error *error);

#endif
