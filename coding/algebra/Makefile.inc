libinternal_la_SOURCES += \
	coding/algebra/code.h \
	coding/algebra/decoder.h \
	coding/algebra/encode.h \
	coding/algebra/gradient_code.h \
	coding/algebra/matrix.h \
	coding/algebra/scaling.h
