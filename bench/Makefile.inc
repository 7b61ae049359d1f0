EXTRA_DIST += \
	bench/accuracy.py \
	bench/capped.py \
	bench/compare.py \
	bench/measure.py \
	bench/memory.py \
	bench/peers.py \
	bench/ranks.py \
	bench/recording.py \
	bench/tables.py
EXTRA_DIST += bench/run bench/scaling.py
