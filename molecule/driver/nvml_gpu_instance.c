/* NVML: GPU instances, from profile to destruction. */
#include "api.h"

enum { PROFILE_KINDS = 0x12, MEMORY_SLICES = 8 };

#define PROFILE_FIELDS                                                                            \
    unsigned id, p2p, slices, limit, multiprocessors, copy_engines, decoders, encoders, jpeg, ofa; \
    unsigned long long memory_mib

#define PROFILE_VALUES(profile)                                                                          \
    .id = profile->id, .slices = profile->compute, .limit = profile->limit,                              \
    .multiprocessors = profile->compute * MULTIPROCESSORS_PER_SLICE, .decoders = profile->decoders,      \
    .copy_engines = profile->copy_engines, .jpeg = profile->media, .ofa = profile->media,                \
    .memory_mib = profile->memory_mib

struct profile_info {
    PROFILE_FIELDS;
};

struct profile_info_v2 {
    unsigned version;
    PROFILE_FIELDS;
    char name[NAME_SIZE];
};

struct instance_info {
    handle device;
    unsigned id, profile_id;
    struct placement placement;
};

static result check_profile(const struct gpu *gpu, const struct profile *profile)
{
    return gpu->mig && profile ? SUCCESS : NOT_SUPPORTED;
}

static result look_up_profile(struct call *call, handle device, const struct profile *profile)
{
    TRY(look_up(call, device, GPU));
    return check_profile(call->at.gpu, profile);
}

result nvmlDeviceGetGpuInstanceProfileInfo(handle device, unsigned kind, struct profile_info *info)
{
    struct call call;
    const struct profile *profile = profile_by_kind(kind);
    REQUIRE(info && kind < PROFILE_KINDS, INVALID_ARGUMENT);
    TRY(look_up_profile(&call, device, profile));
    *info = (struct profile_info){PROFILE_VALUES(profile)};
    return SUCCESS;
}

static result describe(handle device, const struct profile *profile, struct profile_info_v2 *info)
{
    struct call call;
    REQUIRE(info, INVALID_ARGUMENT);
    REQUIRE(info->version == STRUCT_VERSION(*info, 2), ARGUMENT_VERSION_MISMATCH);
    TRY(look_up_profile(&call, device, profile));
    *info = (struct profile_info_v2){.version = info->version, PROFILE_VALUES(profile)};
    slice_name(profile, profile->compute, info->name);
    return SUCCESS;
}

result nvmlDeviceGetGpuInstanceProfileInfoV(handle device, unsigned kind, struct profile_info_v2 *info)
{
    REQUIRE(kind < PROFILE_KINDS, INVALID_ARGUMENT);
    return describe(device, profile_by_kind(kind), info);
}

result nvmlDeviceGetGpuInstanceProfileInfoByIdV(handle device, unsigned id, struct profile_info_v2 *info)
{
    return describe(device, profile_by_id(id), info);
}

/* Lists every placement, taken or free. Without a buffer it only counts them. */
result nvmlDeviceGetGpuInstancePossiblePlacements_v2(handle device, unsigned profile_id,
                                                     struct placement *placements, unsigned *count)
{
    struct call call;
    const struct profile *profile = profile_by_id(profile_id);
    TRY(look_up_profile(&call, device, profile));
    TRY(copy_number(count, 0));
    for (unsigned start = 0; start < MEMORY_SLICES; start++) {
        if (!(profile->starts >> start & 1))
            continue;
        if (placements)
            placements[*count] = (struct placement){start, profile->size};
        ++*count;
    }
    return SUCCESS;
}
ALIAS(nvmlDeviceGetGpuInstancePossiblePlacements_v2, nvmlDeviceGetGpuInstancePossiblePlacements);

static struct gi *place(struct call *call, const struct profile *profile, unsigned start)
{
    unsigned id = gi_id_for(&call->state, call->at.gpu, profile->size, start);
    call->at.gpu->gis[id] = (struct gi){.profile = profile, .id = id, .start = start};
    return &call->at.gpu->gis[id];
}

result nvmlDeviceGetGpuInstanceRemainingCapacity(handle device, unsigned profile_id, unsigned *count)
{
    struct call call;
    const struct profile *profile = profile_by_id(profile_id);
    TRY(look_up_profile(&call, device, profile));
    TRY(copy_number(count, 0));
    /* Fills this call's copy of the state, which is never saved. */
    for (unsigned start = 0; start < MEMORY_SLICES; start++)
        if (gi_fits(call.at.gpu, profile, start)) {
            place(&call, profile, start);
            ++*count;
        }
    return SUCCESS;
}

/* Without a placement, takes the first that is free. */
static result create(struct call *call, const struct profile *profile, const struct placement *placement, handle *out)
{
    TRY(check_profile(call->at.gpu, profile));
    unsigned start = 0;
    if (placement) {
        start = placement->start;
        REQUIRE(placement->size == profile->size && start < MEMORY_SLICES && (profile->starts >> start & 1),
                INVALID_ARGUMENT);
    } else {
        while (start < MEMORY_SLICES && !gi_fits(call->at.gpu, profile, start))
            start++;
    }
    REQUIRE(gi_fits(call->at.gpu, profile, start), INSUFFICIENT_RESOURCES);
    if (call->state.creations_left >= 0 && call->state.creations_left-- == 0)
        return INSUFFICIENT_RESOURCES;
    call->at.gi = place(call, profile, start);
    *out = handle_of(GPU_INSTANCE, call->at);
    return SUCCESS;
}

result nvmlDeviceCreateGpuInstanceWithPlacement(handle device, unsigned profile_id,
                                                const struct placement *placement, handle *instance)
{
    struct call call;
    REQUIRE(placement && instance, INVALID_ARGUMENT);
    TRY(begin_change(&call, device, GPU));
    return end_change(&call, create(&call, profile_by_id(profile_id), placement, instance));
}

result nvmlDeviceCreateGpuInstance(handle device, unsigned profile_id, handle *instance)
{
    struct call call;
    REQUIRE(instance, INVALID_ARGUMENT);
    TRY(begin_change(&call, device, GPU));
    return end_change(&call, create(&call, profile_by_id(profile_id), NULL, instance));
}

/* The buffer must have room for the profile's limit; *count is only written. */
result nvmlDeviceGetGpuInstances(handle device, unsigned profile_id, handle *instances, unsigned *count)
{
    struct call call;
    const struct profile *profile = profile_by_id(profile_id);
    TRY(look_up_as_root(&call, device, GPU));
    TRY(check_profile(call.at.gpu, profile));
    REQUIRE(instances, INVALID_ARGUMENT);
    TRY(copy_number(count, 0));
    for (struct gi *gi = call.at.gpu->gis; gi < call.at.gpu->gis + MAX_GIS; gi++)
        if (gi->profile == profile)
            instances[(*count)++] = handle_of(GPU_INSTANCE, (struct device){call.at.gpu, gi, NULL});
    return SUCCESS;
}

result nvmlDeviceGetGpuInstanceById(handle device, unsigned id, handle *instance)
{
    struct call call;
    TRY(look_up_as_root(&call, device, GPU));
    REQUIRE(instance, INVALID_ARGUMENT);
    REQUIRE(call.at.gpu->mig, NOT_SUPPORTED);
    REQUIRE(id < MAX_GIS && call.at.gpu->gis[id].profile, NOT_FOUND);
    call.at.gi = &call.at.gpu->gis[id];
    *instance = handle_of(GPU_INSTANCE, call.at);
    return SUCCESS;
}

result nvmlGpuInstanceGetInfo(handle instance, struct instance_info *info)
{
    struct call call;
    TRY(look_up(&call, instance, GPU_INSTANCE));
    REQUIRE(info, INVALID_ARGUMENT);
    const struct gi *gi = call.at.gi;
    *info = (struct instance_info){handle_of(GPU, (struct device){call.at.gpu, NULL, NULL}), gi->id,
                                   gi->profile->id, {gi->start, gi->profile->size}};
    return SUCCESS;
}

static result destroy(struct gi *gi)
{
    for (unsigned id = 0; id < MAX_CIS; id++)
        REQUIRE(!gi->cis[id].exists, IN_USE);
    gi->profile = NULL;
    return SUCCESS;
}

result nvmlGpuInstanceDestroy(handle instance)
{
    struct call call;
    TRY(begin_change(&call, instance, GPU_INSTANCE));
    return end_change(&call, destroy(call.at.gi));
}
