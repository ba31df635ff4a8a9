#include "report/monitor/peer_log.h"

#include "common/clock.h"
#include "common/hash.h"

#define SILENCE_NS (60 * NS_PER_S)

bool peer_log_is_news(struct peer_log *log, const char *address, const char *reason,
                      uint64_t now_ns)
{
    uint64_t key =
        hash_word(hash_bytes(address, strlen(address))) ^ hash_bytes(reason, strlen(reason));
    size_t oldest = 0;
    for (size_t i = 0; i < PEER_LOG_SIZE; i++) {
        if (log->recent[i].key == key && now_ns < log->recent[i].until_ns)
            return false;
        if (log->recent[i].until_ns < log->recent[oldest].until_ns)
            oldest = i;
    }
    log->recent[oldest].key = key;
    log->recent[oldest].until_ns = now_ns + SILENCE_NS;
    return true;
}
