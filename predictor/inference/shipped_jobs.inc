{.rank_count = 0},
