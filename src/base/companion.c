#include "src/base/companion.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool companion_find(const char *name, char path[PATH_MAX])
{
    static const char installed[] = PKGLIBEXECDIR;
    Dl_info symbol;
    struct link_map *object = NULL;
    char own[PATH_MAX];
    dladdr1(installed, &symbol, (void **)&object, RTLD_DL_LINKMAP);
    if (realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", own) &&
        snprintf(path, PATH_MAX, "%.*s/%s", (int)(strrchr(own, '/') - own), own, name) < PATH_MAX &&
        access(path, X_OK) == 0)
        return true;
    snprintf(path, PATH_MAX, "%s/%s", installed, name);
    return access(path, X_OK) == 0;
}
