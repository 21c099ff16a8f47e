/* As much of NVML as the agent calls, with its types, its calling conventions and its codes.
 * The macros below describe the machine; each test compiles its own. */
#include <stdio.h>
#include <unistd.h>

enum {
    SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4,
    NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, TIMEOUT = 10, GPU_IS_LOST = 15,
    FUNCTION_NOT_FOUND = 13, LIB_RM_VERSION_MISMATCH = 18, IN_USE = 19, ARGUMENT_VERSION_MISMATCH = 25
};
enum { NO_MIG, MIG_OFF, MIG_PENDING, MIG_ON };

#ifndef GPUS
#define GPUS 1
#endif
#ifndef PROCESSES /* PIDs from 1000 up, dealt round the GPUs, with 500 MiB each */
#define PROCESSES 0
#endif
#ifndef BUSY /* how many of them, from the first, run work */
#define BUSY 0
#endif
#ifndef MIG
#define MIG NO_MIG
#endif
#ifndef MIG_MONITOR /* the caller has the capability without which a card in MIG mode is hidden */
#define MIG_MONITOR 1
#endif
#ifndef MPS /* the processes are clients of a server with PID 900 */
#define MPS 0
#endif
#ifndef XIDS /* raised in turn by the last GPU */
#define XIDS 0
#endif
#ifndef LOST_GPU
#define LOST_GPU -1
#endif
#ifndef ON_INIT
#define ON_INIT SUCCESS
#endif
#ifndef ON_LIST
#define ON_LIST SUCCESS
#endif
#ifndef ON_LIST_MPS
#define ON_LIST_MPS SUCCESS
#endif
#ifndef ON_SET_MODE
#define ON_SET_MODE SUCCESS
#endif
#ifndef HIDE_MEMORY
#define HIDE_MEMORY 0
#endif

#define MIB (1ULL << 20)
#define FIRST_PID 1000
#define MPS_SERVER 900
#define XID_EVENT 8
#define EXCLUSIVE_PROCESS 3

typedef unsigned long long u64;
typedef struct { int index, is_slice, compute_mode, registered; } Device;
typedef struct { unsigned version; u64 total, reserved, free, used; } Memory;
typedef struct { unsigned pid; u64 memory; unsigned gpu_instance, compute_instance; } Process;
typedef struct { unsigned pid; u64 time; unsigned sm, memory, encoder, decoder; } Sample;
typedef struct { Device *device; u64 type, data; unsigned gpu_instance, compute_instance; } Event;

static Device cards[8], slice = {.is_slice = 1};
static int sessions;

int nvmlInit_v2(void) {
    for (int i = 0; i < GPUS; i++)
        cards[i] = (Device){.index = i, .compute_mode = MPS ? EXCLUSIVE_PROCESS : 0};
    sessions += ON_INIT == SUCCESS;
    return ON_INIT;
}

int nvmlShutdown(void) { return sessions-- > 0 ? SUCCESS : UNINITIALIZED; }

int nvmlSystemGetDriverVersion(char *text, unsigned size) {
    snprintf(text, size, "580.65.06");
    return SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = GPUS;
    return sessions > 0 ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(int index, Device **device) {
    if (index >= GPUS) return INVALID_ARGUMENT;
    *device = &cards[index];
    return index == LOST_GPU ? GPU_IS_LOST : SUCCESS;
}

int nvmlDeviceGetIndex(Device *device, unsigned *index) {
    *index = device->index;
    return SUCCESS;
}

int nvmlDeviceGetName(Device *device, char *text, unsigned size) {
    const char *model = MIG == NO_MIG ? "Tesla T4" : "NVIDIA A100-SXM4-80GB";
    snprintf(text, size, "%s%s", model, device->is_slice ? " MIG 2g.20gb" : "");
    return SUCCESS;
}

int nvmlDeviceGetCudaComputeCapability(Device *device, int *major, int *minor) {
    *major = MIG == NO_MIG ? 7 : 8;
    *minor = MIG == NO_MIG ? 5 : 0;
    return device->is_slice ? INVALID_ARGUMENT : SUCCESS;
}

/* How many of the first `processes` run on this card. */
static unsigned share(Device *device, int processes) {
    return (processes + GPUS - 1 - device->index) / GPUS;
}

int nvmlDeviceGetMemoryInfo_v2(Device *device, Memory *memory) {
    if (memory->version != (sizeof *memory | 2 << 24)) return ARGUMENT_VERSION_MISMATCH;
    if (MIG == MIG_ON && !MIG_MONITOR) return NO_PERMISSION;
    memory->total = (device->is_slice ? 19968 : MIG == NO_MIG ? 15360 : 81920) * MIB;
    memory->used = share(device, PROCESSES) * 500 * MIB;
    memory->free = memory->total - memory->used;
    return SUCCESS;
}

int nvmlDeviceGetComputeMode(Device *device, int *mode) {
    *mode = device->compute_mode;
    return SUCCESS;
}

int nvmlDeviceSetComputeMode(Device *device, int mode) {
    if (ON_SET_MODE == SUCCESS) device->compute_mode = mode;
    return ON_SET_MODE;
}

int nvmlDeviceGetMigMode(Device *device, unsigned *current, unsigned *pending) {
    *current = MIG == MIG_ON;
    *pending = MIG == MIG_ON || MIG == MIG_PENDING;
    return MIG == NO_MIG ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(Device *device, unsigned *count) {
    *count = MIG == NO_MIG ? 0 : 7;
    return SUCCESS;
}

/* Three slices, with a gap in their indices. */
int nvmlDeviceGetMigDeviceHandleByIndex(Device *device, unsigned index, Device **found) {
    *found = &slice;
    return MIG == MIG_ON && (index < 2 || index == 3) ? SUCCESS : NOT_FOUND;
}

static int list(Device *device, unsigned length, unsigned first, unsigned *count, Process *out) {
    if (ON_LIST != SUCCESS) return ON_LIST;
    unsigned room = *count;
    *count = length;
    if (room < length) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < length; i++) {
        u64 memory = HIDE_MEMORY ? -1ULL : 500 * MIB;
        out[i] = (Process){first + device->index + i * GPUS, memory, -1U, -1U};
    }
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(Device *device, unsigned *count, Process *out) {
    if (MPS) return list(device, 1, MPS_SERVER, count, out);
    return list(device, share(device, PROCESSES), FIRST_PID, count, out);
}

/* The first process both computes and renders, so it is on two lists. */
int nvmlDeviceGetGraphicsRunningProcesses_v3(Device *device, unsigned *count, Process *out) {
    return list(device, !MPS && PROCESSES > 0 && device->index == 0, FIRST_PID, count, out);
}

/* The last client arrives between the first count and the first fetch. */
int nvmlDeviceGetMPSComputeRunningProcesses_v3(Device *device, unsigned *count, Process *out) {
    static int calls;
    if (ON_LIST_MPS != SUCCESS) return ON_LIST_MPS;
    return list(device, MPS ? share(device, PROCESSES) - (calls++ == 0) : 0, FIRST_PID, count, out);
}

int nvmlDeviceGetProcessUtilization(Device *device, Sample *out, unsigned *count, u64 since) {
    if (MIG == MIG_ON) return NOT_SUPPORTED;
    unsigned length = MPS ? BUSY > 0 : share(device, BUSY);
    /* A call for the size gets that of the driver's buffer, however little is in it. */
    if (!out || *count < length) {
        *count = 100;
        return INSUFFICIENT_SIZE;
    }
    *count = length;
    for (unsigned i = 0; i < length; i++)
        out[i] = (Sample){MPS ? MPS_SERVER : FIRST_PID + device->index + i * GPUS, since + 1, 40};
    return length ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetSupportedEventTypes(Device *device, u64 *types) {
    *types = XID_EVENT;
    return SUCCESS;
}

int nvmlEventSetCreate(void **set) {
    *set = cards;
    return SUCCESS;
}

int nvmlEventSetFree(void *set) { return SUCCESS; }

int nvmlDeviceRegisterEvents(Device *device, u64 types, void *set) {
    device->registered = types == XID_EVENT;
    return device->registered ? SUCCESS : NOT_SUPPORTED;
}

int nvmlEventSetWait_v2(void *set, Event *event, unsigned milliseconds) {
    static const u64 xids[] = {XIDS, 0}, *next = xids;
    if (*next && cards[GPUS - 1].registered) {
        *event = (Event){&cards[GPUS - 1], XID_EVENT, *next++, -1U, -1U};
        return SUCCESS;
    }
    usleep(milliseconds * 1000);
    return TIMEOUT;
}
