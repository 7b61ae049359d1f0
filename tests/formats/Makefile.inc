unit_tests += tests/unit/test_damage
system_tests += tests/system/damage.sh tests/system/formats.sh
EXTRA_DIST += \
	tests/formats/database-1.db \
	tests/formats/history-1.times \
	tests/formats/journal-1.journal \
	tests/formats/journal-1.json \
	tests/formats/list-versions \
	tests/formats/make-samples \
	tests/formats/matrix-1.h5 \
	tests/formats/model-1-binary.csv \
	tests/formats/model-1-binary.h5 \
	tests/formats/model-1-extra.csv \
	tests/formats/model-1-extra.h5 \
	tests/formats/model-1-forest.csv \
	tests/formats/model-1-forest.h5 \
	tests/formats/model-1-gbt.csv \
	tests/formats/model-1-gbt.h5 \
	tests/formats/model-1-linear.csv \
	tests/formats/model-1-linear.h5 \
	tests/formats/model-1-mlp.csv \
	tests/formats/model-1-mlp.h5 \
	tests/formats/model-1-spanning-linear.csv \
	tests/formats/model-1-spanning-linear.h5 \
	tests/formats/model-1-spanning-mlp.csv \
	tests/formats/model-1-spanning-mlp.h5 \
	tests/formats/model-1-stacked.csv \
	tests/formats/model-1-stacked.h5 \
	tests/formats/model-1-tree.csv \
	tests/formats/model-1-tree.h5 \
	tests/formats/predictions-1.h5 \
	tests/formats/rows.csv \
	tests/formats/table-1-float32.csv \
	tests/formats/table-1-float32.h5 \
	tests/formats/table-1-float64.csv \
	tests/formats/table-1-float64.h5 \
	tests/formats/table-1-uint8.csv \
	tests/formats/table-1-uint8.h5 \
	tests/formats/trace-2.h5 \
	tests/formats/trace-log-1.live
