/* The library's name, and the settings that choose its all-to-all algorithms. */
#include "capture.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static void log_setting(const char *name, const char *value) {
    char line[512];
    if (value && *value && snprintf(line, sizeof line, "%s=%s", name, value) > 0) log_text(TEXT, line);
}

/* The value of a parameter of Open MPI's `tuned` component, whether a flag, a variable or a file set it.
 * MPI_T would tell too, but starting it loads every component. */
static const void *tuned(const char *name) {
    int (*find)(const char *, const char *, const char *, const char *);
    int (*get)(int, const void *, void *, const char **);
    *(void **)&find = dlsym(RTLD_DEFAULT, "mca_base_var_find");
    *(void **)&get = dlsym(RTLD_DEFAULT, "mca_base_var_get_value");
    const void *value = NULL;
    int index = find && get ? find("ompi", "coll", "tuned", name) : -1;
    return index >= 0 && get(index, &value, NULL, NULL) == 0 ? value : NULL;
}

static void log_tuned_number(const char *name) {
    char text[16];
    const int *value = tuned(name);
    if (value && snprintf(text, sizeof text, "%d", *value) > 0) log_setting(name, text);
}

void log_settings(const char *library) {
    static const char *const variables[] = {
        "MPIR_CVAR_ALLTOALLV_INTRA_ALGORITHM", "MPIR_CVAR_ALLTOALL_INTRA_ALGORITHM", "MPIR_CVAR_ALLTOALL_THROTTLE",
        "MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE", "MPICH_ALLTOALLV_THROTTLE",
    };
    log_setting("library", library);
    for (size_t at = 0; at < sizeof variables / sizeof *variables; at++) log_setting(variables[at], getenv(variables[at]));
    const bool *dynamic = tuned("use_dynamic_rules");
    if (dynamic && *dynamic) {
        const char *const *rules = tuned("dynamic_rules_filename");
        log_setting("dynamic_rules_filename", rules ? *rules : NULL);
        log_tuned_number("alltoallv_algorithm");
        log_tuned_number("alltoall_algorithm");
    }
}
