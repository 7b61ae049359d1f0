#include "src/runtime/clock_fit.h"

#include <math.h>

void clock_fit_update(clock_fit *fit, clock_echo echo, double now)
{
    double least = echo.answered - now;
    double most = echo.heard - echo.asked + CLOCK_DRIFT_LIMIT * (now - echo.asked);
    double drift = CLOCK_DRIFT_LIMIT * (now - fit->updated);

    /* Bounds that contradict the new ones are from before a jump, as when a machine is migrated. */
    if (fit->bounded && fit->least - drift <= most && least <= fit->most + drift) {
        least = fmax(least, fit->least - drift);
        most = fmin(most, fit->most + drift);
    }
    most = fmax(most, least);
    *fit = (clock_fit){.offset = fmin(fmax(fit->offset, least), most),
                       .least = least,
                       .most = most,
                       .updated = now,
                       .bounded = true};
}

double clock_fit_error(const clock_fit *fit)
{
    return fit->bounded ? fmax(fit->most - fit->offset, fit->offset - fit->least) : NAN;
}
