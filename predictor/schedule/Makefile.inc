libinternal_la_SOURCES += predictor/estimate.h
