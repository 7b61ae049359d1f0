#include "src/base/memory_limit.h"

#include "src/base/sizes.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static size_t environment_number(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

/* 0 if Slurm sets no limit. It counts in mebibytes. */
static size_t slurm_share(size_t ranks_on_node)
{
    size_t per_node = environment_number("SLURM_MEM_PER_NODE");
    size_t per_cpu = environment_number("SLURM_MEM_PER_CPU");
    if (per_node == 0)
        per_node = size_product(per_cpu, environment_number("SLURM_CPUS_ON_NODE"));
    if (per_node > 0)
        return size_product(per_node, 1 << 20) / ranks_on_node;
    size_t cpus = size_max(environment_number("SLURM_CPUS_PER_TASK"), 1);
    return size_product(size_product(per_cpu, cpus), 1 << 20);
}

/* The number after `key` at the start of a line, or SIZE_MAX if there is none, as in "max". */
static size_t number_in_file(const char *path, const char *key)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return SIZE_MAX;
    size_t found = SIZE_MAX;
    for (char line[256]; found == SIZE_MAX && fgets(line, sizeof line, stream);) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        char *start = line + strlen(key), *end;
        size_t number = strtoull(start, &end, 10);
        found = end > start ? number : SIZE_MAX;
    }
    fclose(stream);
    return found;
}

/* Shortens `group` step by step. A container may see only the top of the tree. */
static size_t tightest_upwards(const char *mount, const char *controller, char *group,
                               const char *setting)
{
    size_t tightest = SIZE_MAX;
    for (char *cut = group + strcspn(group, "\n"); cut; cut = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        *cut = '\0';
        snprintf(path, sizeof path, "%s%s%s/%s", mount, controller, group, setting);
        tightest = size_min(tightest, number_in_file(path, ""));
    }
    return tightest;
}

size_t memory_limit_of_cgroups(const char *membership, const char *mount)
{
    FILE *stream = fopen(membership, "re");
    if (!stream)
        return SIZE_MAX;
    size_t tightest = SIZE_MAX;
    for (char line[PATH_MAX]; fgets(line, sizeof line, stream);) {
        char *controller = strstr(line, ":memory:");
        size_t limit = SIZE_MAX;
        if (strncmp(line, "0::", strlen("0::")) == 0)
            limit = tightest_upwards(mount, "", line + strlen("0::"), "memory.max");
        else if (controller)
            limit = tightest_upwards(mount, "/memory", controller + strlen(":memory:"),
                                     "memory.limit_in_bytes");
        tightest = size_min(tightest, limit);
    }
    fclose(stream);
    return tightest;
}

size_t memory_limit_asked(double asked)
{
    return (size_t)fmin(asked, 0x1p62);
}

memory_limit memory_limit_for(double asked, size_t ranks_on_node)
{
    if (asked > 0)
        return (memory_limit){memory_limit_asked(asked), true, "--memory"};
    size_t granted = slurm_share(ranks_on_node);
    if (granted > 0)
        return (memory_limit){granted, false, "the Slurm job's memory"};
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t confined = memory_limit_of_cgroups("/proc/self/cgroup", "/sys/fs/cgroup");
    return (memory_limit){size_min(confined, physical) / ranks_on_node, false,
                          confined < physical ? "the cgroup's limit" : "the node's memory"};
}

static size_t status_bytes(const char *key)
{
    size_t kibibytes = number_in_file("/proc/self/status", key);
    return kibibytes == SIZE_MAX ? 0 : kibibytes << 10;
}

static size_t left_under(int resource, const char *key)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    return limit.rlim_cur - size_min(limit.rlim_cur, status_bytes(key));
}

size_t memory_mappable(void)
{
    return size_min(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"));
}

size_text memory_text(double bytes)
{
    static const char units[] = "KMGT";
    const char *unit = units;
    double amount = bytes / 1024;
    while (unit[1] && (amount >= 10000 || (unit == units && amount >= 1024) ||
                       (amount > 0 && fmod(amount, 1024) == 0))) {
        amount /= 1024;
        unit++;
    }
    size_text made;
    snprintf(made.text, sizeof made.text, "%.0f%c", ceil(amount), *unit);
    return made;
}
