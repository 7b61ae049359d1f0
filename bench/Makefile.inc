EXTRA_DIST += \
	bench/accuracy.py \
	bench/capped.py \
	bench/command.py \
	bench/compare.py \
	bench/explain.py \
	bench/findings \
	bench/frames.py \
	bench/measure.py \
	bench/memory.py \
	bench/peers.py \
	bench/profile \
	bench/rank_zero.py \
	bench/ranks.py \
	bench/report_scale.py \
	bench/recording.py \
	bench/survival \
	bench/tables.py
EXTRA_DIST += bench/run bench/scaling.py
system_tests += tests/system/bench_command.sh
EXTRA_DIST += bench/onnx_server.py bench/serving.py bench/upkeep.py
