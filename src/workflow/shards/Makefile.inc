libinternal_la_SOURCES += \
	src/workflow/shards/shard_cache.c \
	src/workflow/shards/shard_cache.h

libtestsupport_la_SOURCES += tests/support/sharded_job.c tests/support/sharded_job.h
unit_tests += tests/unit/test_placement tests/unit/test_shard_cache
system_tests += tests/system/shard_cache.sh
EXTRA_DIST += bench/shard_cache.py
