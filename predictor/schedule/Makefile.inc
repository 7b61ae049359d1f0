libinternal_la_SOURCES += predictor/estimate.h predictor/schedule/scheduler.h
