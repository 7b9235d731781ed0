/* Keeps /proc/driver/nvidia/capabilities in step with a GPU's instances. */
#include "sim.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define GI_FOLDER "/proc/driver/nvidia/capabilities/gpu%u/mig/gi%u"

static bool locate(struct device instance, const char *tail, char path[PATH_MAX])
{
    if (instance.ci)
        return sim_path(path, GI_FOLDER "/ci%u%s", instance.gpu->minor, instance.gi->id, instance.ci->id, tail);
    return sim_path(path, GI_FOLDER "%s", instance.gpu->minor, instance.gi->id, tail);
}

static bool publish(struct device instance, bool exists)
{
    char folder[PATH_MAX], path[PATH_MAX];
    if (!locate(instance, "", folder) || !locate(instance, "/access", path))
        return false;
    if (exists == (access(path, F_OK) == 0))
        return true;
    if (!exists)
        return unlink(path) == 0 && rmdir(folder) == 0;
    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) || chmod(folder, 0755) != 0)
        return false;
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    fprintf(file, "DeviceFileMinor: %u\nDeviceFileMode: %u\nDeviceFileModify: 1\n", cap_minor(instance), 0444u);
    return fclose(file) == 0 && chmod(path, 0444) == 0;
}

/* One call changes one instance, and a GPU instance is empty when it comes and when it goes. */
bool publish_capabilities(struct gpu *gpu)
{
    bool done = true;
    for (unsigned g = 0; g < MAX_GIS; g++) {
        struct gi *gi = &gpu->gis[g];
        gi->id = g;
        done &= publish((struct device){gpu, gi, NULL}, gi->profile != NULL);
        for (unsigned c = 0; gi->profile && c < MAX_CIS; c++) {
            gi->cis[c].id = c;
            done &= publish((struct device){gpu, gi, &gi->cis[c]}, gi->cis[c].exists);
        }
    }
    return done;
}
