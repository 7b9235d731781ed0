/* Who is using a GPU. Each `gpusim use` or `gpusim hold` keeps a file locked, so the kernel ends its claim
 * however it dies. Lines are "use PID UTIL MIB UUID" or "hold". */
#include "sim.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

/* Finds, by UUID, the device itself or a slice inside it. */
static bool find_within(struct device device, const char *uuid, struct device *found)
{
    struct device parts[COMPUTE_SLICES + 1];
    unsigned count = list_slices(device.gpu, parts);
    parts[count++] = (struct device){device.gpu, NULL, NULL};
    for (struct device *part = parts; part < parts + count; part++) {
        char own[UUID_SIZE];
        device_uuid(*part, own);
        if (strcmp(own, uuid) == 0) {
            *found = *part;
            return (!device.gi || device.gi == part->gi) && (!device.ci || device.ci == part->ci);
        }
    }
    return false;
}

static FILE *open_if_alive(const char *name)
{
    char path[PATH_MAX];
    FILE *file = name[0] != '.' && sim_path(path, STATE_DIR "/clients/%s", name) ? fopen(path, "re") : NULL;
    if (file && flock(fileno(file), LOCK_SH | LOCK_NB) == 0) {
        fclose(file);
        return NULL;
    }
    return file;
}

static unsigned scan(struct device device, struct process processes[MAX_CLIENTS], bool *held)
{
    char path[PATH_MAX], line[128], uuid[UUID_SIZE];
    unsigned count = 0;
    DIR *folder = sim_path(path, STATE_DIR "/clients") ? opendir(path) : NULL;
    if (!folder)
        return 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        FILE *file = open_if_alive(entry->d_name);
        if (!file)
            continue;
        while (count < MAX_CLIENTS && fgets(line, sizeof line, file)) {
            struct process *process = &processes[count];
            if (strcmp(line, "hold\n") == 0)
                *held = true;
            else if (sscanf(line, "use %u %u %u %40s", &process->pid, &process->util, &process->memory_mib, uuid) == 4)
                count += find_within(device, uuid, &process->device);
        }
        fclose(file);
    }
    closedir(folder);
    return count;
}

unsigned list_processes(struct device device, struct process processes[MAX_CLIENTS])
{
    bool held;
    return scan(device, processes, &held);
}

/* True if anything would block the reset that a MIG mode change needs. */
bool gpu_held(struct gpu *gpu)
{
    struct process processes[MAX_CLIENTS];
    bool held = false;
    return scan((struct device){gpu, NULL, NULL}, processes, &held) > 0 || held;
}
