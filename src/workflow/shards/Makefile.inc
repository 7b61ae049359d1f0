libinternal_la_SOURCES += \
	src/workflow/shards/shard_cache.c \
	src/workflow/shards/shard_cache.h
