EXTRA_DIST += \
	bench/accuracy.py \
	bench/capped.py \
	bench/compare.py \
	bench/measure.py \
	bench/peers.py \
	bench/ranks.py \
	bench/tables.py
