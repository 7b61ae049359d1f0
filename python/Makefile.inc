# What setup.py puts into the package.
.PHONY: python-libraries
python-libraries: $(lib_LTLIBRARIES) $(pkglibexec_PROGRAMS)

EXTRA_DIST += \
	pyproject.toml \
	setup.py \
	python/covey/__init__.py \
	python/covey/_arrow.py \
	python/covey/_job.py \
	python/covey/_labels.py \
	python/covey/_library.py \
	python/covey/_model.py \
	python/covey/_table.py \
	python/covey/estimators.py \
	python/covey/linalg.py \
	python/covey/py.typed

system_tests += tests/system/python.sh
EXTRA_DIST += \
	tests/python/common.py \
	tests/python/estimators.py \
	tests/python/matrices.py \
	tests/python/on_ranks.py \
	tests/python/sources.py \
	tests/support/python.sh
