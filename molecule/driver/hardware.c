/* The boards, and the A100's MIG rules. The tables share nothing with gpuyard's, so each checks the other. */
#include "sim.h"

#include <stdio.h>
#include <string.h>

static const struct model MODELS[] = {
    /* key, name, PCI device, MiB, capability, architecture, brand, watts idle and max, MHz, NVLinks, MIG, ECC */
    {"a100", "NVIDIA A100-SXM4-40GB", 0x20B0, 40960, 8, 0, 7, 2, 55, 400, 1215, 1410, 12, true, true},
    {"titan_xp", "NVIDIA TITAN Xp", 0x1B02, 12288, 6, 1, 4, 6, 10, 250, 5705, 1582, 0, false, false},
    {"titan_v", "NVIDIA TITAN V", 0x1D81, 12288, 7, 0, 5, 6, 25, 250, 850, 1455, 0, false, false},
};

static const struct profile PROFILES[] = {
    /* name, enum, id, compute, size, starts, limit, MiB, copy engines, decoders, media */
    {"1g.5gb", 0, 19, 1, 1, 0x7F, 7, 4864, 1, 0, 0},
    {"1g.5gb+me", 7, 20, 1, 1, 0x7F, 1, 4864, 1, 1, 1},
    {"1g.10gb", 9, 15, 1, 2, 0x55, 4, 9856, 1, 1, 0},
    {"2g.10gb", 1, 14, 2, 2, 0x15, 3, 9856, 2, 1, 0},
    {"3g.20gb", 2, 9, 3, 4, 0x11, 2, 19968, 3, 2, 0},
    {"4g.20gb", 3, 5, 4, 4, 0x01, 1, 19968, 4, 2, 0},
    {"7g.40gb", 4, 0, 7, 8, 0x01, 1, 40192, 7, 5, 1},
};

const struct model *model_by_key(const char *key)
{
    for (size_t i = 0; i < LENGTH(MODELS); i++)
        if (strcmp(MODELS[i].key, key) == 0)
            return &MODELS[i];
    return NULL;
}

const struct profile *profile_by_id(unsigned id)
{
    for (size_t i = 0; i < LENGTH(PROFILES); i++)
        if (PROFILES[i].id == id)
            return &PROFILES[i];
    return NULL;
}

const struct profile *profile_by_kind(unsigned kind)
{
    for (size_t i = 0; i < LENGTH(PROFILES); i++)
        if (PROFILES[i].kind == kind)
            return &PROFILES[i];
    return NULL;
}

/* Compute slices of a compute instance profile, whose enum is also its id; 0 if the A100 lacks it. */
unsigned ci_slices(unsigned kind)
{
    static const unsigned slices[] = {1, 2, 3, 4, 7};
    return kind < LENGTH(slices) ? slices[kind] : 0;
}

static bool overlap(unsigned start, unsigned size, unsigned other_start, unsigned other_size)
{
    return start < other_start + other_size && other_start < start + size;
}

bool gi_fits(const struct gpu *gpu, const struct profile *profile, unsigned start)
{
    unsigned compute = profile->compute, alike = 1;
    if (start > 7 || !(profile->starts >> start & 1))
        return false;
    for (const struct gi *gi = gpu->gis; gi < gpu->gis + MAX_GIS; gi++) {
        if (!gi->profile)
            continue;
        if (overlap(start, profile->size, gi->start, gi->profile->size))
            return false;
        compute += gi->profile->compute;
        alike += gi->profile == profile;
    }
    return compute <= COMPUTE_SLICES && alike <= profile->limit;
}

bool ci_fits(const struct gi *gi, unsigned kind, unsigned start)
{
    unsigned size = ci_slices(kind);
    if (!size || start + size > gi->profile->compute)
        return false;
    for (const struct ci *ci = gi->cis; ci < gi->cis + MAX_CIS; ci++)
        if (ci->exists && overlap(start, size, ci->start, ci_slices(ci->kind)))
            return false;
    return true;
}

/* FNV-1a with a final mix, so that near inputs differ in every digit. */
static uint64_t hash(const char *text, uint64_t salt)
{
    uint64_t value = 0xCBF29CE484222325u ^ salt;
    for (; *text; text++)
        value = (value ^ (unsigned char)*text) * 0x100000001B3u;
    value = (value ^ value >> 32) * 0x9E3779B97F4A7C15u;
    return value ^ value >> 29;
}

/* Ids go by size: whole 0, half 1-2, quarter 3-6, eighth 7-14. Within its range a placement's id is
 * scrambled by the board and moves on at every boot. */
unsigned gi_id_for(const struct state *state, const struct gpu *gpu, unsigned size, unsigned start)
{
    unsigned ids = 8 / size;
    return ids - 1 + (unsigned)((((start / size) ^ hash(gpu->uuid, size)) + state->boots) % ids);
}

/* The minor of an instance's file in /dev/nvidia-caps. */
unsigned cap_minor(struct device device)
{
    unsigned gi = 3 + (device.gpu->minor * MAX_GIS + device.gi->id) * (1 + MAX_CIS);
    return device.ci ? gi + 1 + device.ci->id : gi;
}

/* Every slice of a GPU, in order of instance ids. */
unsigned list_slices(struct gpu *gpu, struct device slices[COMPUTE_SLICES])
{
    unsigned count = 0;
    for (struct gi *gi = gpu->gis; gi < gpu->gis + MAX_GIS; gi++)
        for (struct ci *ci = gi->cis; ci < gi->cis + MAX_CIS; ci++)
            if (ci->exists && count < COMPUTE_SLICES)
                slices[count++] = (struct device){gpu, gi, ci};
    return count;
}

void slice_name(const struct profile *profile, unsigned compute, char name[NAME_SIZE])
{
    if (compute == profile->compute)
        snprintf(name, NAME_SIZE, "MIG %s", profile->name);
    else
        snprintf(name, NAME_SIZE, "MIG %uc.%s", compute, profile->name);
}

void device_name(struct device device, char name[NAME_SIZE])
{
    char slice[NAME_SIZE] = "";
    if (device.ci)
        slice_name(device.gi->profile, ci_slices(device.ci->kind), slice);
    snprintf(name, NAME_SIZE, "%.40s%s%.40s", device.gpu->model->name, device.ci ? " " : "", slice);
}

void device_uuid(struct device device, char uuid[UUID_SIZE])
{
    if (!device.ci) {
        memcpy(uuid, device.gpu->uuid, UUID_SIZE);
        return;
    }
    unsigned salt = device.gi->profile->id << 24 | device.gi->start << 16 | device.gi->id << 8 | device.ci->id;
    uint64_t high = hash(device.gpu->uuid, salt), low = hash(device.gpu->uuid, high);
    snprintf(uuid, UUID_SIZE, "MIG-%08x-%04x-5%03x-8%03x-%012llx", (unsigned)(high >> 32),
             (unsigned)(high >> 16 & 0xFFFF), (unsigned)(high & 0xFFF), (unsigned)(low >> 52),
             (unsigned long long)(low & 0xFFFFFFFFFFFF));
}
