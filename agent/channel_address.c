#include <stdio.h>

#include "agent/channel.h"

bool channel_address_parse(const char *text, struct channel_address *address)
{
    /* NOLINTNEXTLINE(cert-err34-c): prof wrote the number. */
    return text && sscanf(text, AGENT_OPTION_CHANNEL "=%16[0-9a-f]," AGENT_OPTION_COLLECTOR "=%d",
                          address->token, &address->collector_pid) == 2;
}
