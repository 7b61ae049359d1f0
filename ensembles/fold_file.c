#include "ensembles/fold_file.h"

enum { CHECKED_AT_ONCE = 1 << 16 };

covey_status fold_file_damaged(const file *source, size_t member, covey_error *error)
{
    return BAD_INPUT(error, "%s is damaged: \"members/%zu\" is missing or corrupt", source->path,
                     member);
}

covey_status fold_file_locate(const covey_model *model, size_t member, const file *source,
                              fold_extent *folds, covey_error *error)
{
    archive_extent left = model->members[member].stored;
    if (left.offset == HADDR_UNDEF)
        return BAD_INPUT(error,
                         "%s was repacked, so its members can't be read in parts. Pass --mode "
                         "data, or use the file as Covey wrote it.",
                         source->path);
    for (size_t fold = 0; fold < model->members[member].fold_count; fold++) {
        uint64_t size;
        if (left.size < sizeof size)
            return fold_file_damaged(source, member, error);
        TRY(file_read(source, left.offset, &size, sizeof size, error));
        if (size > left.size || sizeof size + round_up(size, sizeof size) > left.size)
            return fold_file_damaged(source, member, error);
        folds[fold] = (fold_extent){left.offset + sizeof size, size};
        left.offset += sizeof size + round_up(size, sizeof size);
        left.size -= sizeof size + round_up(size, sizeof size);
    }
    return left.size == 0 ? COVEY_OK : fold_file_damaged(source, member, error);
}

covey_status fold_file_check(const covey_model *model, size_t member, const file *source,
                             covey_error *error)
{
    const archive_extent *stored = &model->members[member].stored;
    uint8_t bytes[CHECKED_AT_ONCE];
    uint32_t checksum = 0;
    for (uint64_t done = 0; done < stored->size; done += sizeof bytes) {
        size_t size = size_min(sizeof bytes, stored->size - done);
        TRY(file_read(source, stored->offset + done, bytes, size, error));
        checksum = archive_checksum(checksum, bytes, size);
    }
    return checksum == stored->checksum ? COVEY_OK : fold_file_damaged(source, member, error);
}

covey_status fold_file_load(const covey_model *model, size_t member, const file *source,
                            fold_extent fold, arena *memory, const fitted_fold **loaded,
                            covey_error *error)
{
    return fold_file_load_as(model->members[member].kind, model, member, source, fold, memory,
                             loaded, error);
}

covey_status fold_file_load_as(const learner_kind *kind, const covey_model *model, size_t member,
                               const file *source, fold_extent fold, arena *memory,
                               const fitted_fold **loaded, covey_error *error)
{
    model_member owner = model->members[member];
    owner.kind = kind;
    uint8_t *bytes = arena_alloc(memory, fold.size, 1);
    if (!bytes)
        return NO_MEMORY(error);
    TRY(file_read(source, fold.offset, bytes, fold.size, error));
    covey_status status =
        model_load_fold(model, &owner, (cursor){.next = bytes, .left = fold.size}, memory, loaded);
    if (status == COVEY_NO_MEMORY || memory->failed)
        return NO_MEMORY(error);
    return status == COVEY_OK ? COVEY_OK : fold_file_damaged(source, member, error);
}
