/* Plays HAMi-core. As it is loaded, it opens its shared file and takes its limit, as the real one does. */
#include <fcntl.h>
#include <stdlib.h>

const char *limiter_limit = "unshared";

__attribute__((constructor)) static void start(void) {
    const char *cache = getenv("CUDA_DEVICE_MEMORY_SHARED_CACHE");
    if (cache && open(cache, O_RDWR | O_CREAT, 0666) >= 0) limiter_limit = getenv("CUDA_DEVICE_MEMORY_LIMIT");
}
