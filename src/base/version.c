#include <covey/core.h>

#include <stdlib.h>

const char *covey_version(void)
{
    return PACKAGE_VERSION;
}

void covey_free(char *text)
{
    free(text);
}
