#include "coding/algebra/gradient_code.h"

/* Teams are runs of workers, the smaller teams first. A slow node then spoils few teams. */
typedef struct {
    size_t first_worker, team_count, team_size;
} league;

enum { LEAGUE_COUNT = 2 };

/* The teams of one size. Their members in the same seat have the same items, and can stand in for
 * each other. */
static league league_of(gradient_code code, size_t which)
{
    size_t teams = code.tolerate + 1, size = code.workers / teams, larger = code.workers % teams;
    return which == 0 ? (league){0, teams - larger, size}
                      : (league){(teams - larger) * size, larger, size + 1};
}

item_range gradient_code_items(gradient_code code, size_t worker, size_t item_count)
{
    league own = league_of(code, worker >= league_of(code, 1).first_worker);
    size_t seat = (worker - own.first_worker) % own.team_size;
    size_t first = seat * item_count / own.team_size;
    return (item_range){first, (seat + 1) * item_count / own.team_size - first};
}

static bool fill_seats(league teams, const bool *arrived, size_t *chosen)
{
    size_t end = teams.first_worker + teams.team_count * teams.team_size;
    for (size_t seat = 0; seat < teams.team_size; seat++) {
        size_t worker = teams.first_worker + seat;
        while (worker < end && !arrived[worker])
            worker += teams.team_size;
        if (worker >= end)
            return false;
        chosen[seat] = worker;
    }
    return true;
}

size_t gradient_code_decode(gradient_code code, const bool *arrived, size_t *chosen)
{
    for (size_t which = 0; which < LEAGUE_COUNT; which++) {
        league teams = league_of(code, which);
        if (fill_seats(teams, arrived, chosen))
            return teams.team_size;
    }
    return 0;
}
