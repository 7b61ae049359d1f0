EXTRA_DIST += \
	bench/compare.py \
	bench/measure.py \
	bench/peers.py \
	bench/tables.py
