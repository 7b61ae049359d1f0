/* A member as users spell it: "KIND[:key=value,...]". */
#ifndef COVEY_ENSEMBLES_SPEC_H
#define COVEY_ENSEMBLES_SPEC_H

#include "ensembles/learner.h"

enum { SPEC_TEXT_LIMIT = 256 };

/* A member learns from one shard, from all rows on all ranks, or from all rows in one task. */
typedef enum { SPAN_SHARD, SPAN_ALL, SPAN_TABLE } member_span;

typedef struct {
    const learner_kind *kind;
    _Alignas(8) unsigned char settings[SETTINGS_SIZE_LIMIT];
    uint32_t count;             /* of members like this, each with its own seed */
    uint32_t span;              /* a member_span */
    char text[SPEC_TEXT_LIMIT]; /* as given, less spaces and the count */
} member_spec;

covey_status spec_parse(const char *text, member_spec *spec, covey_error *error);

/* A member with the settings that the kind draws in this turn of `practice`, or its defaults. */
covey_status spec_draw(const learner_kind *kind, size_t turn, random_stream *random,
                       member_spec *spec, covey_error *error);

#endif
