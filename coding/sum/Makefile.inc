libinternal_la_SOURCES += coding/sum/coded_sum.c coding/sum/coded_sum.h
