#include "src/runtime/roster.h"

#include "src/base/sizes.h"

int roster_home(const roster *team, size_t block)
{
    return (int)(block * size_min(team->ranks, team->blocks) / team->blocks);
}

/* Ranks without blocks of their own are the first to stand in. */
int roster_holder(const roster *team, size_t block, size_t turn)
{
    size_t ranks = team->ranks, home = (size_t)roster_home(team, block);
    if (!team->absent[home] && turn-- == 0)
        return (int)home;
    size_t homes = size_min(ranks, team->blocks), others = ranks - 1;
    size_t start = homes < ranks ? homes - 1 + block % (ranks - homes) : block;
    for (size_t i = 0; i < others; i++) {
        size_t other = (start + i) % others, rank = other + (other >= home);
        if (!team->absent[rank] && turn-- == 0)
            return (int)rank;
    }
    return -1;
}
