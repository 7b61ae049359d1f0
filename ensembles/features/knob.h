#ifndef KNOB_H
#define KNOB_H
#include <stdlib.h>
#include <stdio.h>
#define knob(n, d) __extension__({ static double v_; static int s_; if (!s_) { v_ = getenv(n) ? atof(getenv(n)) : (d); s_ = 1; } v_; })
#endif
