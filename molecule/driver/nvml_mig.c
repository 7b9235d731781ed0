/* NVML: MIG mode, and slices as devices. */
#include "api.h"

struct attributes {
    unsigned multiprocessors, copy_engines, decoders, encoders, jpeg, ofa, gi_slices, ci_slices;
    unsigned long long memory_mib;
};

result nvmlDeviceGetMigMode(handle device, unsigned *current, unsigned *pending)
{
    struct call call;
    TRY(look_up(&call, device, GPU));
    REQUIRE(call.at.gpu->model->mig, NOT_SUPPORTED);
    TRY(copy_number(current, call.at.gpu->mig));
    return copy_number(pending, call.at.gpu->mig_pending);
}

/* A change that a client blocks stays pending until it is asked for again, or until the next boot. */
static result set_mode(struct gpu *gpu, unsigned mode, result *activation)
{
    REQUIRE(gpu->model->mig, NOT_SUPPORTED);
    gpu->mig_pending = mode;
    bool sliced = false;
    for (unsigned id = 0; id < MAX_GIS; id++)
        sliced |= gpu->gis[id].profile != NULL;
    *activation = mode != gpu->mig && (sliced || gpu_held(gpu)) ? IN_USE : SUCCESS;
    if (*activation == SUCCESS)
        gpu->mig = mode;
    return SUCCESS;
}

result nvmlDeviceSetMigMode(handle device, unsigned mode, result *activation)
{
    struct call call;
    REQUIRE(mode <= 1 && activation, INVALID_ARGUMENT);
    TRY(begin_change(&call, device, GPU));
    return end_change(&call, set_mode(call.at.gpu, mode, activation));
}

result nvmlDeviceGetMaxMigDeviceCount(handle device, unsigned *count)
{
    struct call call;
    TRY(look_up(&call, device, GPU));
    return copy_number(count, call.at.gpu->model->mig ? COMPUTE_SLICES : 0);
}

result nvmlDeviceGetMigDeviceHandleByIndex(handle device, unsigned index, handle *slice)
{
    struct call call;
    struct device slices[COMPUTE_SLICES];
    TRY(look_up(&call, device, GPU));
    REQUIRE(call.at.gpu->model->mig, NOT_SUPPORTED);
    REQUIRE(slice && index < COMPUTE_SLICES, INVALID_ARGUMENT);
    unsigned count = list_slices(call.at.gpu, slices);
    for (unsigned i = 0; i < count; i++)
        if (slice_visible(slices[i]) && index-- == 0) {
            *slice = handle_of(SLICE, slices[i]);
            return SUCCESS;
        }
    return NOT_FOUND;
}

result nvmlDeviceIsMigDeviceHandle(handle device, unsigned *is_slice)
{
    struct call call;
    TRY(look_up(&call, device, GPU | SLICE));
    return copy_number(is_slice, call.at.ci != NULL);
}

result nvmlDeviceGetDeviceHandleFromMigDeviceHandle(handle slice, handle *parent)
{
    struct call call;
    TRY(look_up(&call, slice, SLICE));
    REQUIRE(parent, INVALID_ARGUMENT);
    *parent = handle_of(GPU, (struct device){call.at.gpu, NULL, NULL});
    return SUCCESS;
}

static result look_up_slice(struct call *call, handle device)
{
    TRY(look_up(call, device, GPU | SLICE));
    return call->at.ci ? SUCCESS : NOT_SUPPORTED;
}

result nvmlDeviceGetGpuInstanceId(handle slice, unsigned *id)
{
    struct call call;
    TRY(look_up_slice(&call, slice));
    return copy_number(id, call.at.gi->id);
}

result nvmlDeviceGetComputeInstanceId(handle slice, unsigned *id)
{
    struct call call;
    TRY(look_up_slice(&call, slice));
    return copy_number(id, call.at.ci->id);
}

result nvmlDeviceGetAttributes_v2(handle slice, struct attributes *attributes)
{
    struct call call;
    TRY(look_up_slice(&call, slice));
    REQUIRE(attributes, INVALID_ARGUMENT);
    const struct profile *profile = call.at.gi->profile;
    unsigned compute = ci_slices(call.at.ci->kind);
    *attributes = (struct attributes){
        .multiprocessors = compute * MULTIPROCESSORS_PER_SLICE,
        .copy_engines = profile->copy_engines,
        .decoders = profile->decoders,
        .jpeg = profile->media,
        .ofa = profile->media,
        .gi_slices = profile->compute,
        .ci_slices = compute,
        .memory_mib = profile->memory_mib,
    };
    return SUCCESS;
}
ALIAS(nvmlDeviceGetAttributes_v2, nvmlDeviceGetAttributes);
