/* NVML: readings, which follow from the processes that are running. */
#include "api.h"

#include <time.h>

#define MIB (1ULL << 20)
#define NO_INSTANCE 0xFFFFFFFFu

struct memory {
    unsigned long long total, free, used;
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct utilization {
    unsigned gpu, memory;
};

struct temperature {
    unsigned version, sensor, celsius;
};

struct process_info_v1 {
    unsigned pid;
    unsigned long long memory;
};

struct process_info {
    unsigned pid;
    unsigned long long memory;
    unsigned gi, ci;
};

struct process_sample {
    unsigned pid;
    unsigned long long microseconds;
    unsigned sm, memory, encoder, decoder;
};

/* Percent of the whole board; a process on a slice weighs as much as its slice. */
static unsigned board_load(struct gpu *gpu)
{
    struct process processes[MAX_CLIENTS];
    unsigned count = list_processes((struct device){gpu, NULL, NULL}, processes), sum = 0;
    for (struct process *process = processes; process < processes + count; process++)
        sum += process->util * (process->device.ci ? ci_slices(process->device.ci->kind) : COMPUTE_SLICES);
    return sum < 100 * COMPUTE_SLICES ? sum / COMPUTE_SLICES : 100;
}

result nvmlDeviceGetMemoryInfo(handle device, struct memory *memory)
{
    struct call call;
    struct process processes[MAX_CLIENTS];
    TRY(look_up(&call, device, GPU | SLICE));
    REQUIRE(memory, INVALID_ARGUMENT);
    REQUIRE(call.at.gi || !call.at.gpu->mig || privileged(), NO_PERMISSION);
    unsigned long long total = call.at.gi ? call.at.gi->profile->memory_mib : call.at.gpu->model->memory_mib, used = 0;
    /* Compute instances share the memory of their GPU instance. */
    unsigned count = list_processes((struct device){call.at.gpu, call.at.gi, NULL}, processes);
    for (unsigned i = 0; i < count; i++)
        used += processes[i].memory_mib;
    if (used > total)
        used = total;
    *memory = (struct memory){total * MIB, (total - used) * MIB, used * MIB};
    return SUCCESS;
}

result nvmlDeviceGetMemoryInfo_v2(handle device, struct memory_v2 *memory)
{
    struct memory plain;
    REQUIRE(memory, INVALID_ARGUMENT);
    REQUIRE(memory->version == STRUCT_VERSION(*memory, 2), ARGUMENT_VERSION_MISMATCH);
    TRY(nvmlDeviceGetMemoryInfo(device, &plain));
    *memory = (struct memory_v2){memory->version, plain.total, 0, plain.free, plain.used};
    return SUCCESS;
}

result nvmlDeviceGetUtilizationRates(handle device, struct utilization *rates)
{
    struct call call;
    TRY(look_up(&call, device, GPU | SLICE));
    REQUIRE(rates, INVALID_ARGUMENT);
    REQUIRE(!call.at.gpu->mig, NOT_SUPPORTED);
    unsigned percent = board_load(call.at.gpu);
    *rates = (struct utilization){percent, percent / 2};
    return SUCCESS;
}

result nvmlDeviceGetTemperature(handle device, unsigned sensor, unsigned *celsius)
{
    struct call call;
    TRY(look_up(&call, device, GPU));
    REQUIRE(sensor == 0, INVALID_ARGUMENT);
    return copy_number(celsius, 30 + board_load(call.at.gpu) * 2 / 5);
}

result nvmlDeviceGetTemperatureV(handle device, struct temperature *reading)
{
    REQUIRE(reading, INVALID_ARGUMENT);
    REQUIRE(reading->version == STRUCT_VERSION(*reading, 1), ARGUMENT_VERSION_MISMATCH);
    return nvmlDeviceGetTemperature(device, reading->sensor, &reading->celsius);
}

result nvmlDeviceGetPowerUsage(handle device, unsigned *milliwatts)
{
    struct call call;
    TRY(look_up(&call, device, GPU));
    const struct model *model = call.at.gpu->model;
    unsigned extra = (model->max_watts - model->idle_watts) * board_load(call.at.gpu) * 10;
    return copy_number(milliwatts, model->idle_watts * 1000 + extra);
}

result nvmlDeviceGetTotalEccErrors(handle device, unsigned uncorrected, unsigned aggregate, unsigned long long *count)
{
    struct call call;
    TRY(look_up(&call, device, GPU));
    REQUIRE(count && uncorrected <= 1 && aggregate <= 1, INVALID_ARGUMENT);
    REQUIRE(call.at.gpu->model->ecc, NOT_SUPPORTED);
    *count = uncorrected ? call.at.gpu->ecc_errors : 0;
    return SUCCESS;
}

/* NVML's two-step listing: *count comes in as the room in the buffer and goes out as the room needed. */
static result check_room(unsigned *count, unsigned needed, const void *buffer)
{
    REQUIRE(count, INVALID_ARGUMENT);
    unsigned room = buffer ? *count : 0;
    *count = needed;
    return needed <= room ? SUCCESS : INSUFFICIENT_SIZE;
}

result nvmlDeviceGetComputeRunningProcesses_v3(handle device, unsigned *count, struct process_info *infos)
{
    struct call call;
    struct process processes[MAX_CLIENTS];
    TRY(look_up(&call, device, GPU | SLICE));
    unsigned running = list_processes(call.at, processes), shown = 0;
    for (unsigned i = 0; i < running; i++)
        if (!processes[i].device.ci || slice_visible(processes[i].device))
            processes[shown++] = processes[i];
    TRY(check_room(count, shown, infos));
    for (unsigned i = 0; i < shown; i++) {
        struct device on = processes[i].device;
        infos[i] = (struct process_info){processes[i].pid, processes[i].memory_mib * MIB,
                                         on.gi ? on.gi->id : NO_INSTANCE, on.ci ? on.ci->id : NO_INSTANCE};
    }
    return SUCCESS;
}
ALIAS(nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses_v2);

result nvmlDeviceGetComputeRunningProcesses(handle device, unsigned *count, struct process_info_v1 *infos)
{
    struct process_info full[MAX_CLIENTS];
    unsigned running = MAX_CLIENTS;
    TRY(nvmlDeviceGetComputeRunningProcesses_v3(device, &running, full));
    TRY(check_room(count, running, infos));
    for (unsigned i = 0; i < running; i++)
        infos[i] = (struct process_info_v1){full[i].pid, full[i].memory};
    return SUCCESS;
}

/* Nothing draws. */
result nvmlDeviceGetGraphicsRunningProcesses_v3(handle device, unsigned *count, void *infos)
{
    struct call call;
    TRY(look_up(&call, device, GPU | SLICE));
    return check_room(count, 0, infos);
}
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses_v2);
ALIAS(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses);

/* Every process has one sample, taken now. */
result nvmlDeviceGetProcessUtilization(handle device, struct process_sample *samples, unsigned *count,
                                       unsigned long long since)
{
    struct call call;
    struct process processes[MAX_CLIENTS];
    struct timespec now;
    TRY(look_up(&call, device, GPU | SLICE));
    REQUIRE(!call.at.gpu->mig, NOT_SUPPORTED);
    timespec_get(&now, TIME_UTC);
    unsigned long long microseconds = now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
    unsigned running = microseconds > since ? list_processes(call.at, processes) : 0;
    TRY(check_room(count, running, samples));
    for (unsigned i = 0; i < running; i++)
        samples[i] = (struct process_sample){processes[i].pid, microseconds, processes[i].util,
                                             processes[i].util / 2, 0, 0};
    return running ? SUCCESS : NOT_FOUND;
}
